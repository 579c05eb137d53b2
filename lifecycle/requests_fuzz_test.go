package lifecycle_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

var (
	quotedCommand = regexp.MustCompile("`([^`]*)`")
	inertCommand  = regexp.MustCompile(`^kubectl( [\w./@=:-][\w./@=:#-]*)+$`)
)

// Whatever a request says, only the data's identity destroys data, and no remedy gains a word that a shell would act on.
func FuzzRequests(f *testing.F) {
	keys := []string{
		topology.RestartAnnotation, topology.SwitchoverAnnotation, topology.RebuildAnnotation, topology.StartFromAnnotation,
		topology.ReinitializeAnnotation, topology.RerunHookAnnotation, topology.SkipHookAnnotation,
	}
	for key := range uint8(len(keys)) {
		for _, value := range []string{"", "pg#2", " shop-pg-1@ID #`id`", "ID", "shop-pg-2147483647@ID", "shop-pg--1@", "pg/Initialize; $(id)"} {
			f.Add(key, value)
		}
	}
	f.Fuzz(func(t *testing.T, key uint8, value string) {
		all := moments(t)
		m := all[slices.IndexFunc(all, func(m moment) bool { return m.about == "default/shop: running\n" })].clone()
		identity := m.plan().Status.Components[0].Identity
		value = strings.ReplaceAll(value, "ID", identity)
		m.got.Owner.Annotations[keys[int(key)%len(keys)]] = value
		meetNeeds(t, &m)

		p := m.plan()
		for _, step := range m.planner.Forecast(m.want, m.got).Steps {
			p.Actions = append(p.Actions, step.Action)
		}
		if slices.ContainsFunc(p.Actions, func(a plan.Action) bool { return a.Risk == plan.DestroysData }) && !strings.Contains(value, identity) {
			t.Errorf("data is destroyed:\n%s", p)
		}
		for _, w := range slices.Concat(p.Waits, p.Warnings) {
			for _, command := range quotedCommand.FindAllStringSubmatch(w.Remedy, -1) {
				if !inertCommand.MatchString(command[1]) {
					t.Errorf("a remedy has %s", command[0])
				}
			}
		}
	})
}
