package topology_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/topology"
)

// graph builds a spec from lines of a component's name followed by its dependencies.
func graph(lines ...string) topology.Spec {
	var s topology.Spec
	for _, line := range lines {
		names := strings.Fields(line)
		s.Components = append(s.Components, topology.Component{Name: names[0], DependsOn: names[1:]})
	}
	return s
}

func TestValidateDependencies(t *testing.T) {
	tests := map[string]struct {
		spec topology.Spec
		want []string
	}{
		"a diamond": {spec: graph("a b c", "b d", "c d", "d")},
		"a stranger, once however it is reached": {
			graph("a c", "b c", "c x"), []string{`components[2].dependsOn[0]: Not found: "x"`},
		},
		"itself": {
			graph("a a"), []string{`components[0].dependsOn[0]: Invalid value: "a": makes a cycle: a -> a`},
		},
		"a cycle, without what leads to it": {
			graph("a b", "b c", "c d", "d b"),
			[]string{`components[3].dependsOn[0]: Invalid value: "b": makes a cycle: b -> c -> d -> b`},
		},
		"two cycles and a stranger": {
			graph("a b", "b a x", "c c"),
			[]string{
				`components[1].dependsOn[0]: Invalid value: "a": makes a cycle: a -> b -> a`,
				`components[1].dependsOn[1]: Not found: "x"`,
				`components[2].dependsOn[0]: Invalid value: "c": makes a cycle: c -> c`,
			},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, err := range tt.spec.Validate("shop", nil) {
				got = append(got, err.Error())
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("errors (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAGraphIsValidExactlyWhenEveryComponentCanStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		components := numbered(rapid.IntRange(1, 8).Draw(t, "components"))
		index := rapid.IntRange(0, len(components)-1)
		for range rapid.IntRange(0, len(components)).Draw(t, "edges") {
			from := &components[index.Draw(t, "from")]
			from.DependsOn = append(from.DependsOn, components[index.Draw(t, "to")].Name)
		}

		started := map[string]bool{}
		for range components {
			for _, c := range components {
				if !slices.ContainsFunc(c.DependsOn, func(name string) bool { return !started[name] }) {
					started[c.Name] = true
				}
			}
		}

		errs := problems("shop", topology.Spec{Components: components})
		if canStart := len(started) == len(components); canStart != (len(errs) == 0) {
			t.Fatalf("%d of %d components can start, but the errors are %v", len(started), len(components), errs)
		}
	})
}

// A walk that forgot where it had been would take 2^127 steps here.
func TestValidateTheDensestGraph(t *testing.T) {
	components := numbered(128)
	for i := range components {
		for _, later := range components[i+1:] {
			components[i].DependsOn = append(components[i].DependsOn, later.Name)
		}
	}
	if errs := problems("shop", topology.Spec{Components: components}); errs != nil {
		t.Errorf("errors = %v, want none", errs)
	}
}
