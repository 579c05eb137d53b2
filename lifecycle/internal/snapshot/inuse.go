package snapshot

import (
	"maps"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// InUse returns a test for the objects that a pod of the cluster refers to, or would if it were made now: from
// a StatefulSet or another workload, from the spec, or by a rollback. A ServiceAccount that is in use keeps its
// rights as well, unless the spec still renders it, and so says what they are.
func (c Cluster) InUse() func(Object) bool {
	used := map[objects.Named]bool{}
	for _, user := range c.podSources() {
		maps.Copy(used, lo.SliceToMap(objects.References(user), func(n objects.Named) (objects.Named, bool) { return n, true }))
	}
	rendered := lo.FlatMap(c.Components(), func(c Component, _ int) []plan.Ref { return c.RenderedRefs() })
	lingers := func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && used[objects.Named{Kind: s.Kind, Name: s.Name}] &&
			c.Manages(c.Object(c.Ref(objects.ServiceAccount, s.Name))) && !slices.Contains(rendered, c.Ref(objects.ServiceAccount, s.Name))
	}
	for _, o := range c.byRef {
		if binding, is := o.object.(*rbacv1.RoleBinding); is && slices.ContainsFunc(binding.Subjects, lingers) {
			used[objects.Named{Kind: "RoleBinding", Name: binding.Name}] = true
			used[objects.Named{Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}] = true
		}
	}
	return func(o Object) bool { return used[objects.Named{Kind: o.Ref().Kind, Name: o.Name()}] }
}

// podSources returns the cluster's pods, and all that pods may yet be made from.
func (c Cluster) podSources() []plan.Object {
	var sources []plan.Object
	for _, component := range c.Components() {
		for _, o := range c.labelled[component.name] {
			if runsPods(o.object) {
				sources = append(sources, o.object)
			}
		}
		sources = append(sources, &corev1.Pod{Spec: component.target.rendered.Template.Spec})
		if saved := component.target.lastGood; saved != nil {
			sources = append(sources, &corev1.Pod{Spec: saved.Spec})
		}
	}
	return sources
}
