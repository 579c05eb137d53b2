package rules

import (
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Guard lets no member start or restart on what is missing, or is someone else's.
func Guard(c snapshot.Component) decision.Decision {
	foreign := slices.Concat(takenNames(c), safety.ForeignPVCs(c, safety.PVCRefs(c, 0, c.Size())))
	d := decision.Decision{Waits: foreign}.And(missingCredentials(c)).And(missingSources(c)).And(decision.Decision{Waits: otherData(c)})
	if len(d.Waits) == 0 {
		return d
	}
	return d.AsPass().And(decision.Block(d.Waits...)).After(decision.UnwatchedInterval)
}

// takenNames finds unmanaged objects under the component's names. A listing by label never shows them:
// they come to light when a create is refused, and is followed by a read.
func takenNames(c snapshot.Component) []plan.Wait {
	var waits []plan.Wait
	for _, ref := range c.RenderedRefs() {
		if o := c.Object(ref); o.Exists() && !c.Manages(o) {
			waits = append(waits, decision.NameTaken(ref))
		}
	}
	for _, state := range c.Entry().State {
		if o := c.Object(c.Ref(state.Kind, state.Name)); o.Exists() && !c.Binding().Selects(o) {
			waits = append(waits, decision.NameTaken(o.Ref()))
		}
	}
	return waits
}

func missingCredentials(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, secret := range c.GeneratedSecrets() {
		problem := secretProblem(c, secret.Ref(), secret.Keys)
		if problem != "" && (c.Object(secret.Ref()).Exists() || !c.MayGenerate()) {
			d = d.And(credentialsMissing(secret.Ref(), problem,
				"Restore it: new passwords would not open the existing data. Or, to destroy that data and start empty, run "+remedy.Reinitialize(c)+"."))
		}
	}
	// The user's own Secret lacks the cluster's label, so it is read only when members are about to start.
	if c.UserSecret() == "" || !c.Down() || c.Set().Range().Replicas != 0 {
		return d
	}
	ref := c.Ref(objects.Secret, c.UserSecret())
	if problem := secretProblem(c, ref, []string{"username", "password"}); problem != "" {
		return d.And(credentialsMissing(ref, problem, "Create it, with the keys username and password."))
	}
	return d.And(decision.ReadLive(ref))
}

func secretProblem(c snapshot.Component, ref plan.Ref, keys []string) string {
	if !c.Object(ref).Exists() {
		return "is missing"
	}
	for _, key := range keys {
		if !c.SecretHasKey(ref, key) {
			return "has no key " + key
		}
	}
	return ""
}

func credentialsMissing(ref plan.Ref, problem, advice string) decision.Decision {
	w := plan.Wait{Reason: plan.CredentialsMissing, Target: ref, Message: ref.String() + " " + problem, Remedy: advice}
	return decision.ReadLive(ref).And(decision.WaitFor(w))
}

func missingSources(c snapshot.Component) decision.Decision {
	missing, field := c.MissingSources()
	d := decision.ReadLive(missing...)
	for _, ref := range missing {
		d = d.And(decision.WaitFor(plan.Wait{
			Reason: plan.SourceMissing, Target: ref,
			Message: fmt.Sprintf("%s, which %s lists, is missing", ref, field), Remedy: "Create it, or take it off the list.",
		}))
	}
	return d
}

// otherData finds that the volumes or the engine's state are not those that the record is of.
func otherData(c snapshot.Component) []plan.Wait {
	var waits []plan.Wait
	if c.AllPVCsReplaced() {
		w := ordinals.DataMissing(c.Workload(), "every PVC that held its data has been replaced")
		w.Remedy = "If the new PVCs were restored from a backup, accept them with " + remedy.StartFrom(c) + "."
		waits = append(waits, w)
	}
	if found, recorded := c.Group().DataID(), c.Entry().EngineID; found != "" && found != recorded {
		waits = append(waits, plan.Wait{
			Reason: plan.DataMismatch, Target: c.SetRef(),
			Message: fmt.Sprintf("the engine's state of %s is for data %q, but the record is of %q", c.SetRef().Name, found, recorded),
			Remedy:  "Restore both from one backup. If the engine is right, run " + remedy.StartFrom(c) + ".",
		})
	}
	return waits
}
