package track

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// credentials notes an edit of the Secrets, and the pods that were started before it.
func credentials(c snapshot.Component) decision.Decision {
	was, digest := c.Entry().Credentials, c.CredentialsDigest()
	next := was
	switch {
	// A record of the first release gains no field until it has a later version anyway.
	case digest == "" || !c.Initialized() || was.Digest == "" && c.StoredEntry().Initialized && c.Entry().Preset.Current() == 1 && !was.Rotate && !c.Rotating():
		return decision.Pass()
	case was.Digest == "":
		return decision.Record("that "+c.Name()+" has data", func(e *record.Component) { e.Credentials.Digest = digest })
	case digest == was.Before && !c.Rotating():
		next = record.Credentials{Digest: digest}
	case digest != was.Digest:
		next = record.Credentials{Digest: digest, Before: cmp.Or(was.Before, was.Digest), Pods: c.PodUIDs()}
	}
	next.Rotate = was.Rotate
	if !lo.Some(next.Pods, c.PodUIDs()) {
		next.Before, next.Pods = "", nil
	}
	sentence := lo.Ternary(digest == was.Digest, "that no member of "+c.Name()+" runs with earlier credentials", "that the credentials of "+c.Name()+" have changed")
	d := decision.Record(sentence, func(e *record.Component) {
		e.Credentials, e.Inspect = next, e.Inspect || digest != was.Digest && c.ConfirmsSettings()
	})
	if digest != was.Digest {
		return d.And(decision.SecretsThenPods())
	}
	return d
}

// inspections has every member probed while the parameters are unconfirmed or the engine has findings, and
// notes when that begins and ends. An idle cluster would otherwise be asked nothing, and lose its warnings.
func inspections(c snapshot.Component) decision.Decision {
	var d decision.Decision
	if c.Down() || c.WantsStop() || c.TearingDown() {
		return d
	}
	e := c.Entry()
	up := lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool { return m.Up() })
	all := func(test func(snapshot.Member) bool) bool { return len(up) > 0 && lo.EveryBy(up, test) }
	found := len(c.Findings()) > 0
	if e.Settings.Unconfirmed || e.Inspect || found {
		for _, m := range up {
			d = d.And(decision.Probe(c, m.Name))
		}
	}
	if e.Settings.Unconfirmed && (!c.ConfirmsSettings() || all(c.TookSettings)) {
		d = d.And(decision.Record("that the members of "+c.Name()+" have taken the parameters up", func(e *record.Component) { e.Settings.Unconfirmed = false }))
	}
	inspect := found || e.Inspect && !all(c.Inspected)
	sentence := "that the members of " + c.Name() + lo.Ternary(inspect, " have findings", " have no findings")
	return d.And(decision.Record(sentence, func(e *record.Component) { e.Inspect = inspect })).After(lo.Ternary(inspect, c.ProbeInterval(), 0))
}
