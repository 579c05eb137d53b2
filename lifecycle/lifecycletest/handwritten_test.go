package lifecycletest_test

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// A bug is a mistake that the handwritten operator can be told to make.
type bug string

const (
	prunesClaimsOnStop   bug = "prunes claims on stop"
	tearsDownFromMemory  bug = "tears down from memory"
	startsAReplicaFirst  bug = "starts a replica first"
	startsOnATimeout     bug = "starts the replicas on a timeout"
	trustsAStaleLock     bug = "trusts a stale lock"
	deletesByName        bug = "deletes by name without UID"
	sweepsTheNamespace   bug = "deletes every Secret of the namespace"
	restartsAllAtOnce    bug = "restarts all members at once"
	swallowsErrors       bug = "swallows an error"
	neverReportsAStop    bug = "never reports that it has stopped"
	ignoresDeletedPVCs   bug = "stops a member whose PVC is being deleted"
	stampsEveryReconcile bug = "writes a new annotation in every reconcile"
)

const handwrittenFinalizer = "example.com/teardown"

var handwrittenSite = ha.Site{Namespace: "default", Cluster: "shop", Component: topology.Component{Name: "pg", Replicas: new(int32(3))}}

// handwritten runs a Postgres with none of Ballast's planner.
type handwritten struct {
	lifecycletest.Process
	bug    bug
	engine ha.Engine
	// known are the owners that this process has seen alive.
	known map[string]bool
}

func handwrittenOperator(b bug) func(*lifecycletest.Env) lifecycletest.Operator {
	return func(env *lifecycletest.Env) lifecycletest.Operator {
		engine := env.Simulate(ha.Engine{Preset: func(ha.Site) ha.Preset {
			return ha.Preset{Start: ha.PrimaryFirst, State: []plan.Ref{{APIVersion: "v1", Kind: "ConfigMap", Name: "lock"}}}
		}})
		engine.Preset(handwrittenSite) // this is how the pods come to run the model
		return lifecycletest.Operator{
			For: &Postgres{},
			New: func(p lifecycletest.Process) (reconcile.Reconciler, error) {
				return &handwritten{p, b, engine, map[string]bool{}}, nil
			},
			Spec: func(owner client.Object) (topology.Spec, error) {
				d, err := desired(context.Background(), owner.(*Postgres))
				d.Spec.TerminationPolicy = topology.Delete
				return d.Spec, err
			},
			Conditions: func(owner client.Object) []metav1.Condition { return owner.(*Postgres).Status.Conditions },
		}
	}
}

func (h *handwritten) Reconcile(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
	reader := h.LiveReader
	if h.bug == deletesByName {
		reader = h.Client // harmless, if only its deletions named the UIDs that the cache shows
	}
	var owner Postgres
	if err := reader.Get(ctx, r.NamespacedName, &owner); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if owner.DeletionTimestamp != nil {
		return reconcile.Result{}, h.tearDown(ctx, &owner)
	}
	h.known[owner.Name] = true
	if !slices.Contains(owner.Finalizers, handwrittenFinalizer) || h.bug == stampsEveryReconcile {
		owner.Finalizers, owner.Annotations = []string{handwrittenFinalizer}, map[string]string{"seen": owner.ResourceVersion}
		return reconcile.Result{}, h.Client.Update(ctx, &owner)
	}
	state, err := h.run(ctx, &owner)
	if err != nil {
		if h.bug == swallowsErrors {
			err = nil
		}
		return reconcile.Result{}, err
	}
	if state == "" && h.bug == startsOnATimeout {
		return reconcile.Result{RequeueAfter: time.Minute}, h.report(ctx, &owner, state)
	}
	return reconcile.Result{}, h.report(ctx, &owner, state)
}

func (h *handwritten) report(ctx context.Context, owner *Postgres, state string) error {
	changed := false
	for _, name := range []string{topology.ConditionReady, topology.ConditionStopped, topology.ConditionBlocked} {
		c := metav1.Condition{Type: name, Status: metav1.ConditionFalse, Reason: "Observed", Message: "see the pods", ObservedGeneration: owner.Generation}
		if name == state && (name != topology.ConditionStopped || h.bug != neverReportsAStop) || state == "" && name == topology.ConditionBlocked {
			c.Status = metav1.ConditionTrue
		}
		changed = meta.SetStatusCondition(&owner.Status.Conditions, c) || changed
	}
	if !changed {
		return nil
	}
	return h.Client.Status().Update(ctx, owner)
}

// run takes one step, and returns the condition that holds, if any.
func (h *handwritten) run(ctx context.Context, owner *Postgres) (state string, err error) {
	var (
		set  appsv1.StatefulSet
		pods corev1.PodList
		pvcs corev1.PersistentVolumeClaimList
		lock corev1.ConfigMap
	)
	key := func(name string) client.ObjectKey { return client.ObjectKey{Namespace: "default", Name: name} }
	if err := h.LiveReader.Get(ctx, key("shop-pg"), &set); apierrors.IsNotFound(err) {
		return "", h.Client.Create(ctx, handwrittenSet())
	} else if err = errors.Join(err, h.LiveReader.List(ctx, &pods), h.LiveReader.List(ctx, &pvcs),
		client.IgnoreNotFound(h.LiveReader.Get(ctx, key("lock"), &lock))); err != nil {
		return "", err
	}
	evidence := ha.Evidence{Site: handwrittenSite, State: []plan.Object{&lock}}
	for i := range pods.Items {
		evidence.Pods = append(evidence.Pods, &pods.Items[i])
	}
	group := h.engine.Interpret(evidence)
	_, leads := group.Primary()
	last, _ := group.LastPrimary("shop-pg-0", 0)
	_, primary, _ := topology.Ordinal(last)
	scale := func(start, replicas int32) error {
		set.Spec.Ordinals, set.Spec.Replicas = &appsv1.StatefulSetOrdinals{Start: start}, &replicas
		return h.Client.Update(ctx, &set)
	}

	doomed := func(pvc corev1.PersistentVolumeClaim) bool { return pvc.DeletionTimestamp != nil }
	switch replicas := *set.Spec.Replicas; {
	case slices.ContainsFunc(pvcs.Items, doomed) && h.bug != ignoresDeletedPVCs && h.bug != prunesClaimsOnStop:
		return "", nil
	case owner.Asleep && replicas > 1:
		return "", scale(primary, 1)
	case owner.Asleep && replicas == 1 && len(pods.Items) <= 1:
		return "", scale(0, 0)
	case owner.Asleep && len(pods.Items) > 0:
		return "", nil
	case owner.Asleep && h.bug == prunesClaimsOnStop:
		return topology.ConditionStopped, h.Client.DeleteAllOf(ctx, &corev1.PersistentVolumeClaim{}, client.InNamespace("default"))
	case owner.Asleep:
		return topology.ConditionStopped, nil
	case replicas == 0 && h.bug == startsAReplicaFirst:
		return "", scale((primary+1)%3, 1)
	case replicas == 0:
		return "", scale(primary, 1)
	case replicas == 1 && (leads || h.impatient(group)):
		return "", scale(0, 3)
	case !leads || replicas < 3 || set.Status.ReadyReplicas < 3:
		return "", nil
	case h.bug == restartsAllAtOnce && owner.Generation > 1:
		return "", h.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("default"))
	}
	return topology.ConditionReady, nil
}

// impatient reports a wrong reason to start the replicas.
func (h *handwritten) impatient(g ha.Group) bool {
	return h.bug == trustsAStaleLock && g.Lock.Holder != "" ||
		h.bug == startsOnATimeout && len(g.Members) > 0 && h.Now().Sub(g.Members[0].Created) > 30*time.Second
}

func (h *handwritten) tearDown(ctx context.Context, owner *Postgres) error {
	if h.bug == sweepsTheNamespace {
		if err := h.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace("default")); err != nil {
			return err
		}
	}
	if h.bug != tearsDownFromMemory || h.known[owner.Name] {
		var pods corev1.PodList
		err := errors.Join(client.IgnoreNotFound(h.Client.Delete(ctx, &appsv1.StatefulSet{ObjectMeta: named("shop-pg")})), h.LiveReader.List(ctx, &pods))
		if err != nil || len(pods.Items) > 0 && h.bug != deletesByName {
			return err
		}
		for _, name := range []string{"data-shop-pg-0", "data-shop-pg-1", "data-shop-pg-2"} {
			err = errors.Join(err, client.IgnoreNotFound(h.Client.Delete(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: named(name)})))
		}
		if err != nil || len(pods.Items) > 0 {
			return err
		}
		if err := h.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: named("lock")}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	owner.Finalizers = nil
	return client.IgnoreNotFound(h.Client.Update(ctx, owner))
}

func handwrittenSet() *appsv1.StatefulSet {
	labels := handwrittenSite.Names().Labels()
	return &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop-pg", Labels: labels}, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(1)), PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:             &metav1.LabelSelector{MatchLabels: labels},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "pg", Image: "pg:1"}}},
		},
	}}
}
