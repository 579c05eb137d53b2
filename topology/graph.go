package topology

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// StartOrder returns the components' names, grouped into waves. A component depends only on those
// in earlier waves, so all components of a wave can start or be updated at once. If the
// dependencies form a cycle, the error shows its path.
func (s Spec) StartOrder() ([][]string, error) { return s.waves(s.startGraph) }

// StopOrder is [Spec.StartOrder] for stopping and deleting: dependants first, unless StopBefore
// says otherwise.
func (s Spec) StopOrder() ([][]string, error) { return s.waves(s.stopGraph) }

// Outlives returns, for each component, the sorted names of the components that must stop before it
// does.
func (s Spec) Outlives() map[string][]string {
	out := map[string][]string{}
	for name, edges := range s.stopGraph(nil) {
		for _, e := range edges {
			out[name] = append(out[name], e.after)
		}
		slices.Sort(out[name])
		out[name] = slices.Compact(out[name])
	}
	return out
}

// graph maps each component to the components that must come before it.
type graph map[string][]edge

type edge struct {
	after string
	// at and value identify the spec entry that creates the edge, for error messages.
	at    *field.Path
	value string
}

func (s Spec) emptyGraph() graph {
	g := make(graph, len(s.Components))
	for _, c := range s.Components {
		g[c.Name] = nil
	}
	return g
}

func (s Spec) startGraph(at *field.Path) graph {
	g := s.emptyGraph()
	for i, c := range s.Components {
		for j, name := range c.DependsOn {
			if _, internal := g[name]; internal {
				g[c.Name] = append(g[c.Name], edge{name, at.Index(i).Child("dependsOn").Index(j), name})
			}
		}
	}
	return g
}

func (s Spec) stopGraph(at *field.Path) graph {
	g := s.emptyGraph()
	stopsBefore := map[[2]string]bool{}
	for i, c := range s.Components {
		for j, name := range c.StopBefore {
			if _, internal := g[name]; internal {
				g[name] = append(g[name], edge{c.Name, at.Index(i).Child("stopBefore").Index(j), name})
				stopsBefore[[2]string{c.Name, name}] = true
			}
		}
	}
	for i, c := range s.Components {
		for j, name := range c.DependsOn {
			if _, internal := g[name]; internal && !stopsBefore[[2]string{name, c.Name}] {
				g[name] = append(g[name], edge{c.Name, at.Index(i).Child("dependsOn").Index(j), name})
			}
		}
	}
	return g
}

func (s Spec) waves(build func(*field.Path) graph) ([][]string, error) {
	at := field.NewPath("components")
	if errs := s.validateGraph(at); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	depths, _ := build(at).depths(s.Components, "")
	var waves [][]string
	for _, name := range slices.Sorted(maps.Keys(depths)) {
		for len(waves) <= depths[name] {
			waves = append(waves, nil)
		}
		waves[depths[name]] = append(waves[depths[name]], name)
	}
	return waves, nil
}

// depths returns each component's wave, and an error for each cycle.
func (g graph) depths(components []Component, cycle string) (map[string]int, field.ErrorList) {
	var (
		depths = make(map[string]int, len(g))
		errs   field.ErrorList
		trail  []string
		visit  func(name string) int
	)
	visit = func(name string) int {
		if depth, done := depths[name]; done {
			return depth
		}
		trail = append(trail, name)
		depth := 0
		for _, e := range g[name] {
			if start := slices.Index(trail, e.after); start >= 0 {
				errs = append(errs, field.Invalid(e.at, e.value, cycle+strings.Join(trail[start:], " -> ")+" -> "+e.after))
			} else {
				depth = max(depth, visit(e.after)+1)
			}
		}
		trail, depths[name] = trail[:len(trail)-1], depth
		return depth
	}
	for _, c := range components {
		visit(c.Name)
	}
	return depths, errs
}

// validateGraph rejects references to unknown components, and cycles.
func (s Spec) validateGraph(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	start := s.startGraph(at)
	for i, c := range s.Components {
		for j, name := range c.DependsOn {
			if _, internal := start[name]; !internal && !slices.ContainsFunc(s.External, func(e External) bool { return e.Name == name }) {
				errs = append(errs, field.NotFound(at.Index(i).Child("dependsOn").Index(j), name))
			}
		}
		for j, name := range c.StopBefore {
			if _, internal := start[name]; !internal {
				errs = append(errs, field.NotFound(at.Index(i).Child("stopBefore").Index(j), name))
			}
		}
	}
	_, cycles := start.depths(s.Components, "makes a cycle: ")
	if len(cycles) == 0 {
		_, cycles = s.stopGraph(at).depths(s.Components, "makes a cycle, in which each stops after the next: ")
	}
	errs = append(errs, cycles...)
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	return errs
}
