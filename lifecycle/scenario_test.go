package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/pgbouncer"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Database is the kind of the operator that the scenarios run.
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   topology.Spec   `json:"spec"`
	Status topology.Status `json:"status,omitzero"`
}

func (d *Database) DeepCopyObject() runtime.Object {
	return &Database{d.TypeMeta, *d.ObjectMeta.DeepCopy(), *d.Spec.DeepCopy(), *d.Status.DeepCopy()}
}

var scenarioScheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(s))
	s.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Database{})
	return s
}()

// scenario is an operator, and the Database "shop" whose component "pg" has three Patroni members.
type scenario struct {
	*testing.T
	*lifecycletest.Env
	pg *lifecycletest.System
	// spec is what create gives the Database.
	spec topology.Spec
	// plans are those that the operator made, without repetitions, and the steps of the test.
	plans []string
	// configure and forbidden apply from the next start of the operator.
	configure func(*reconciler.Options)
	forbidden []client.Object
	// ownersNamespace is the Database's, if that is not "default".
	ownersNamespace *string
}

func threeMembers() topology.Spec {
	return topology.Spec{
		TerminationPolicy: topology.Delete,
		Components: []topology.Component{{
			Name: "pg", Engine: "patroni", Image: "patroni:4", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
		}},
	}
}

// newScenario has started the operator, and created nothing.
func newScenario(t *testing.T, o lifecycletest.Options) *scenario {
	o.Scheme = scenarioScheme
	env := lifecycletest.New(t, o)
	s := &scenario{T: t, Env: env, pg: env.System("default", "shop-pg"), spec: threeMembers()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last plans:\n%s", strings.Join(s.plans[max(0, len(s.plans)-30):], ""))
		}
	})
	s.startOperator()
	return s
}

// running returns a scenario whose Database is ready, after changes to its spec.
func running(t *testing.T, changes ...func(*topology.Spec)) *scenario {
	t.Helper()
	s := newScenario(t, lifecycletest.Options{})
	for _, change := range changes {
		change(&s.spec)
	}
	s.create()
	s.Settle()
	s.pg.Write(1)
	s.expectReady("shop-pg-0")
	return s
}

func withPolicy(p topology.TerminationPolicy) func(*topology.Spec) {
	return func(spec *topology.Spec) { spec.TerminationPolicy = p }
}

func withParameter(key, value string) func(*topology.Spec) {
	return func(spec *topology.Spec) {
		c := &spec.Components[0]
		c.Parameters = lo.Assign(c.Parameters, topology.Parameters{key: value})
	}
}

func withEndpoints(spec *topology.Spec) {
	spec.Components[0].Parameters = topology.Parameters{"dcs": "endpoints"}
}

func desiredOf(_ context.Context, d *Database) (lifecycle.Desired, error) {
	return lifecycle.Desired{Spec: d.Spec}, nil
}

func statusOf(d *Database) *topology.Status { return &d.Status }

func plannerFor(env *lifecycletest.Env) lifecycle.Planner {
	engines := []ha.Engine{patroni.Engine(patroni.Options{}), pgbouncer.Engine(pgbouncer.Options{}), quorum(), roster(), transferring(), pools(), healing(), sentinel()}
	return lifecycle.Planner{Engines: lo.Map(engines, func(e ha.Engine, _ int) ha.Engine { return env.Simulate(e) })}
}

func (s *scenario) startOperator() {
	o := reconciler.Options{Planner: plannerFor(s.Env), OnPlan: func(_ client.Object, p plan.Plan) { s.note(p.String()) }}
	if s.configure != nil {
		s.configure(&o)
	}
	operator := lifecycletest.For(desiredOf, statusOf, o)
	operator.Forbidden = s.forbidden
	s.Start(operator)
}

func (s *scenario) note(text string) {
	if len(s.plans) == 0 || s.plans[len(s.plans)-1] != text {
		s.plans = append(s.plans, text)
	}
}

func (s *scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func objectNamed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

// fetch returns nil for an object that does not exist.
func fetch[T any, P interface {
	*T
	client.Object
}](s *scenario, name string) P {
	s.Helper()
	obj, key := P(new(T)), client.ObjectKey{Namespace: "default", Name: name}
	if _, isOwner := client.Object(obj).(*Database); isOwner {
		key.Namespace = lo.FromPtrOr(s.ownersNamespace, key.Namespace)
	}
	err := s.Client().Get(s.Context(), key, obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	return obj
}

func (s *scenario) shop() *Database { return fetch[Database](s, "shop") }

func (s *scenario) create() {
	s.Helper()
	s.add(&Database{ObjectMeta: objectNamed("shop"), Spec: s.spec})
}

func (s *scenario) add(obj client.Object) {
	s.Helper()
	s.must(s.Client().Create(s.Context(), obj))
}

func (s *scenario) remove(obj client.Object, o ...client.DeleteOption) {
	s.Helper()
	s.must(s.Client().Delete(s.Context(), obj, o...))
}

func (s *scenario) patch(obj client.Object, format string, args ...any) {
	s.Helper()
	s.must(s.Client().Patch(s.Context(), obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (s *scenario) edit(change func(*topology.Spec)) {
	s.Helper()
	shop := s.shop()
	change(&shop.Spec)
	s.must(s.Client().Update(s.Context(), shop))
}

func (s *scenario) annotate(key, value string) {
	s.Helper()
	s.patch(s.shop(), `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (s *scenario) setStopped(stopped bool) {
	s.Helper()
	s.edit(func(spec *topology.Spec) { spec.Stopped = stopped })
}

func (s *scenario) stop() {
	s.Helper()
	s.setStopped(true)
	s.expectStopped()
}

func (s *scenario) identity() string { return s.shop().Status.Components[0].Identity }

func (s *scenario) condition(name string) metav1.Condition {
	if shop := s.shop(); shop != nil {
		if c := meta.FindStatusCondition(shop.Status.Conditions, name); c != nil {
			return *c
		}
	}
	return metav1.Condition{}
}

func (s *scenario) objects() []client.Object {
	all, err := children(s.Client())
	s.must(err)
	return all
}

// children returns everything in the namespace but the Database.
func children(c client.Client) (all []client.Object, err error) {
	for _, list := range []client.ObjectList{
		&corev1.ConfigMapList{}, &corev1.SecretList{}, &corev1.PersistentVolumeClaimList{}, &corev1.ServiceList{},
		&corev1.EndpointsList{},
		&corev1.ServiceAccountList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
		&policyv1.PodDisruptionBudgetList{}, &appsv1.StatefulSetList{}, &batchv1.JobList{}, &corev1.PodList{},
	} {
		err = errors.Join(err, c.List(context.Background(), list), meta.EachListItem(list, func(item runtime.Object) error {
			kind, err := c.GroupVersionKindFor(item)
			item.GetObjectKind().SetGroupVersionKind(kind)
			all = append(all, item.(client.Object))
			return err
		}))
	}
	return all, err
}

// uids returns the UID of each object, by Kind/name.
func (s *scenario) uids() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, obj := range s.objects() {
		uids[obj.GetObjectKind().GroupVersionKind().Kind+"/"+obj.GetName()] = obj.GetUID()
	}
	return uids
}

// pods returns the pods that match all of the labels.
func (s *scenario) pods(labels map[string]string) []corev1.Pod {
	var list corev1.PodList
	s.must(s.Client().List(s.Context(), &list, client.MatchingLabels(labels)))
	return list.Items
}
