package lifecycle

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// guard lets no member start or restart on what is missing, or is someone else's.
func guard(c *component) step {
	waits := slices.Concat(c.takenNames(), c.foreignClaims(0, c.facts.Memo.Members), c.missingCredentials())
	for _, ref := range c.missingSources {
		c.needLive(ref)
		waits = append(waits, plan.Wait{Reason: plan.SourceMissing, Target: ref, Message: fmt.Sprintf("%s, which %s lists, is missing", ref, c.path.Child("restartOn")), Remedy: "Create it, or take it off the list."})
	}
	if c.allReplaced() {
		w := c.sequence().dataMissing("every claim that held its data has been replaced")
		w.Remedy = "If the new claims were restored from a backup, accept them with " + c.startFromCommand() + "."
		waits = append(waits, w)
	}
	if id := c.group.DataID; id != "" && id != c.facts.EngineID {
		waits = append(waits, plan.Wait{
			Reason: plan.DataMismatch, Target: c.setRef(),
			Message: fmt.Sprintf("the engine's state of %s is for data %q, but the record is of %q", c.names.Workload(), id, c.facts.EngineID),
			Remedy:  "Restore both from one backup. If the engine is right, run " + c.startFromCommand() + ".",
		})
	}
	if len(waits) == 0 {
		return step{}
	}
	next := block(waits...)
	next.recheck = foreignInterval
	return next
}

// takenNames finds strangers' objects under our names. A listing by label never shows them:
// they come to light when a create is refused, and is followed by a read.
func (c *component) takenNames() []plan.Wait {
	var waits []plan.Wait
	for _, ref := range c.renderedRefs() {
		if o := c.byRef[ref]; o != nil && !c.ours(o) {
			waits = append(waits, nameTaken(ref))
		}
	}
	for _, state := range c.facts.State {
		if o := c.byRef[c.ref(state.Kind, state.Name)]; o != nil && !c.hasLabels(o) {
			waits = append(waits, nameTaken(objects.RefOf(o)))
		}
	}
	return waits
}

// mayGenerate reports whether new credentials would fit: no data has been made with others.
func (c *component) mayGenerate() bool {
	return !c.facts.Discard && !c.facts.Initialized && len(c.claims) == 0 && len(c.pods) == 0
}

func (c *component) missingCredentials() []plan.Wait {
	var waits []plan.Wait
	check := func(name string, keys []string, remedy string) {
		ref := c.ref(objects.Secret, name)
		secret := find[*corev1.Secret](&c.observation, ref)
		problem := "is missing"
		if secret != nil {
			i := slices.IndexFunc(keys, func(key string) bool { return len(secret.Data[key]) == 0 })
			if i < 0 {
				return
			}
			problem = "has no key " + keys[i]
		}
		c.needLive(ref)
		waits = append(waits, plan.Wait{Reason: plan.CredentialsMissing, Target: ref, Message: fmt.Sprintf("%s %s", ref, problem), Remedy: remedy})
	}

	for _, s := range c.built.Secrets {
		if c.byRef[objects.RefOf(s.Object)] != nil || !c.mayGenerate() {
			check(s.Object.Name, s.Generate, "Restore it: new passwords would not open the existing data. Or, to destroy that data and start empty, run "+c.reinitializeCommand()+".")
		}
	}
	// The user's own Secret has no label of ours, so it is read only when members are about to start.
	if name := c.spec.CredentialsSecret; name != "" && c.facts.Memo.Down && windowOf(c.set).replicas == 0 {
		c.needLive(c.ref(objects.Secret, name))
		check(name, []string{"username", "password"}, "Create it, with the keys username and password.")
	}
	return waits
}
