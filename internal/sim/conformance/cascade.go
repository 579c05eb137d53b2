package conformance

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// dependant creates a ConfigMap that blocks its owners' foreground deletion.
func (t trial) dependant(name string, owners ...*corev1.ConfigMap) *corev1.ConfigMap {
	obj := t.configMap(name)
	for _, o := range owners {
		obj.OwnerReferences = append(obj.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: o.Name, UID: o.UID, BlockOwnerDeletion: new(true)})
	}
	return create(t, obj)
}

func owners(obj client.Object) (names []string) {
	for _, ref := range obj.GetOwnerReferences() {
		names = append(names, ref.Name)
	}
	return names
}

func backgroundCascade(t trial) {
	owner, other := t.dependant("owner"), t.dependant("other")
	child := t.dependant("child", owner)
	grandchild, shared := t.dependant("grandchild", child), t.dependant("shared", owner, other)
	t.remove(owner)
	t.equal("the owner exists", t.exists(owner), false)
	t.awaitGone(grandchild)
	await(t, "the owners of a shared dependant", []string{"other"}, func() []string { return owners(reload(t, shared)) })

	// A restore gives the owner a new UID, and its dependants the old one.
	t.dependant("owner")
	t.awaitGone(t.dependant("restored", owner))
}

func foregroundCascade(t trial) {
	owner := t.dependant("owner")
	child := t.dependant("child", owner)
	for _, obj := range []client.Object{owner, child} {
		t.must(t.patch(obj, `{"metadata":{"finalizers":[%q]}}`, hold))
	}
	t.remove(owner, client.PropagationPolicy(metav1.DeletePropagationForeground))
	await(t, "the dependant is deleted in spite of its owner's finalizer", true, func() bool { return reload(t, child).DeletionTimestamp != nil })
	t.linger()
	t.equal("the owner's finalizers", reload(t, owner).Finalizers, []string{hold, metav1.FinalizerDeleteDependents})
	t.must(t.patch(child, `{"metadata":{"finalizers":null}}`))
	await(t, "the owner's finalizers", []string{hold}, func() []string { return reload(t, owner).Finalizers })
	t.must(t.patch(owner, `{"metadata":{"finalizers":null}}`))
	t.awaitGone(owner)
}

func orphanCascade(t trial) {
	owner := t.dependant("owner")
	child := t.dependant("child", owner)
	t.remove(owner, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	t.awaitGone(owner)
	t.linger()
	t.equal("the dependant's owners", owners(reload(t, child)), []string{})
}
