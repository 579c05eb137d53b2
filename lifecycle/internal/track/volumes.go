package track

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// volumeLayouts notes which volumes the members were given, before the StatefulSet that says so is replaced. It does that
// for a change that no PVC can take in place, and for any further edit while such a change lasts.
func volumeLayouts(c snapshot.Component) decision.Decision {
	was := c.Entry().Replacement
	if !c.ReplacesVolumes() && len(was.Layouts)+len(was.Former) == 0 && was.Member == "" {
		return decision.Pass()
	}
	next := record.Replacement{Former: lo.Filter(was.Former, func(volume string, _ int) bool {
		return slices.ContainsFunc(c.PVCs(), func(pvc snapshot.PVC) bool { return pvc.Name() == c.Binding().PVC(volume, pvc.Ordinal()) })
	})}
	if c.ReplacesVolumes() {
		next.Member, next.Layouts = was.Member, layouts(c, was)
	}
	return decision.Record("which volumes of "+c.Name()+" are to be replaced", func(e *record.Component) { e.Replacement = next })
}

func layouts(c snapshot.Component, was record.Replacement) map[types.UID]record.Layout {
	want := c.Layout()
	given, shrinks := c.SetLayout()
	underWay := c.Set().Exists() && (was.Member != "" || len(was.Layouts) > 0)
	outgoing := given != want && (shrinks || underWay || !slices.Equal(given.Names(), want.Names()))
	var next map[types.UID]record.Layout
	for _, pvc := range c.DataPVCs(0, c.Size()) {
		layout := cmp.Or(was.Layouts[pvc.UID()], lo.Ternary(outgoing, given, ""))
		// After a revert, a PVC that fits again stays listed for as long as it could be taken for one of the StatefulSet's.
		if layout != "" && (layout != want || given != want) {
			next = lo.Assign(next, map[types.UID]record.Layout{pvc.UID(): layout})
		}
	}
	return next
}
