package topology

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateGraph refuses a dependency on a component that does not exist, and any cycle.
func (s Spec) validateGraph(at *field.Path) field.ErrorList {
	index := map[string]int{}
	for i, c := range s.Components {
		index[c.Name] = i
	}
	var (
		errs  field.ErrorList
		trail []string
		done  = make([]bool, len(s.Components))
		visit func(i int)
	)
	visit = func(i int) {
		if done[i] {
			return
		}
		trail = append(trail, s.Components[i].Name)
		for j, name := range s.Components[i].DependsOn {
			at := at.Index(i).Child("dependsOn").Index(j)
			next, exists := index[name]
			switch start := slices.Index(trail, name); {
			case !exists:
				errs = append(errs, field.NotFound(at, name))
			case start >= 0:
				errs = append(errs, field.Invalid(at, name, "makes a cycle: "+strings.Join(trail[start:], " -> ")+" -> "+name))
			default:
				visit(next)
			}
		}
		trail, done[i] = trail[:len(trail)-1], true
	}
	for i := range s.Components {
		visit(i)
	}
	return errs
}
