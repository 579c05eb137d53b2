package rules

import (
	"fmt"
	"slices"
	"strings"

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
		if o := c.Object(ref); o.Exists() && !c.Manages(o) && !c.IsGeneratedSecret(o) {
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

// missingCredentials uses a Secret that a person has made under a generated one's name, as from a vault. Like the
// user's own, that is never changed.
func missingCredentials(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, secret := range c.Credentials() {
		exists, lacking := c.Object(secret.Ref).Exists(), c.MissingKeys(secret)
		keys := strings.Join(secret.Keys, " and ")
		w := plan.Wait{Reason: plan.CredentialsMissing, Target: secret.Ref, Message: secret.Ref.String() + " is missing"}
		if exists {
			w.Message = secret.Ref.String() + " has no key " + strings.Join(lacking, " or ")
		}
		switch {
		case len(lacking) == 0, !secret.Users && !exists && c.MayGenerate():
			continue
		case secret.Users && (!c.Down() || c.Set().Range().Replicas != 0): // package diagnosis warns of it
			continue
		case secret.Users:
			w.Remedy = "Create it, with the keys " + keys + "."
		case c.MayGenerate() && !c.Manages(c.Object(secret.Ref)):
			w.Reason, w.Message = plan.NameTaken, w.Message+", and is not this cluster's, so it is left alone"
			w.Remedy = "To have it used, give it the keys " + keys + ". Or give the cluster or the component another name."
		default:
			w.Remedy = "Restore it, with the keys " + keys + ": new passwords would not open the existing data. Or, to destroy that data and start empty, run " +
				remedy.Reinitialize(c) + "."
		}
		d = d.And(decision.ReadLive(secret.Ref)).And(decision.WaitFor(w))
	}
	return d
}

func missingSources(c snapshot.Component) decision.Decision {
	missing, field := c.MissingSources()
	d := decision.ReadLive(missing...)
	for _, ref := range missing {
		d = d.And(decision.WaitFor(decision.SourceMissing(ref, field)))
	}
	return d
}

// otherData finds that the volumes or the engine's state are not those that the record is of.
func otherData(c snapshot.Component) []plan.Wait {
	var waits []plan.Wait
	if c.AllPVCsReplaced() {
		w := ordinals.DataMissing(c.Workload(), "every PVC that held its data has been replaced")
		w.Remedy = "If the new PVCs were restored from a backup, accept them, and give up any writes that they lack, with " + remedy.StartFrom(c) + "."
		waits = append(waits, w)
	}
	if found, recorded := c.Group().DataID(), c.Entry().EngineID; found != "" && found != recorded {
		waits = append(waits, plan.Wait{
			Reason: plan.DataMismatch, Target: c.SetRef(),
			Message: fmt.Sprintf("the engine's state of %s is for data %q, but the record is of %q", c.SetRef().Name, found, recorded),
			Remedy:  "Restore both from one backup. If the engine is right, give up the recorded data with " + remedy.StartFrom(c) + ".",
		})
	}
	return waits
}
