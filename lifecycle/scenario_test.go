package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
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
}

// newScenario has started the operator, and created nothing.
func newScenario(t *testing.T, o lifecycletest.Options) *scenario {
	o.Scheme = scenarioScheme
	env := lifecycletest.New(t, o)
	s := &scenario{T: t, Env: env, pg: env.System("default", "shop-pg"), spec: topology.Spec{
		TerminationPolicy: topology.Delete,
		Components: []topology.Component{{
			Name: "pg", Engine: "patroni", Image: "patroni:4", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
		}},
	}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last plans:\n%s", strings.Join(s.plans[max(0, len(s.plans)-12):], ""))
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
	s.expectReady("shop-pg-0")
	return s
}

func withPolicy(p topology.TerminationPolicy) func(*topology.Spec) {
	return func(spec *topology.Spec) { spec.TerminationPolicy = p }
}

func withEndpoints(spec *topology.Spec) {
	spec.Components[0].Parameters = topology.Parameters{"dcs": "endpoints"}
}

func (s *scenario) startOperator() {
	desired := func(_ context.Context, d *Database) (lifecycle.Desired, error) {
		return lifecycle.Desired{Spec: d.Spec}, nil
	}
	s.Start(lifecycletest.For(desired, func(d *Database) *topology.Status { return &d.Status }, reconciler.Options{
		Planner: lifecycle.Planner{Engines: []ha.Engine{s.Simulate(patroni.Engine(patroni.Options{}))}},
		OnPlan:  func(_ client.Object, p plan.Plan) { s.note(p.String()) },
	}))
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
	obj := P(new(T))
	err := s.Client().Get(s.Context(), client.ObjectKey{Namespace: "default", Name: name}, obj)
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

// objects returns everything in the namespace but the Database.
func (s *scenario) objects() (all []client.Object) {
	for _, list := range []client.ObjectList{
		&corev1.ConfigMapList{}, &corev1.SecretList{}, &corev1.PersistentVolumeClaimList{}, &corev1.ServiceList{},
		&corev1.EndpointsList{}, //nolint:staticcheck // Patroni can keep its state there
		&corev1.ServiceAccountList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
		&policyv1.PodDisruptionBudgetList{}, &appsv1.StatefulSetList{}, &corev1.PodList{},
	} {
		s.must(errors.Join(s.Client().List(s.Context(), list), meta.EachListItem(list, func(item runtime.Object) error {
			kind, err := s.Client().GroupVersionKindFor(item)
			item.GetObjectKind().SetGroupVersionKind(kind)
			all = append(all, item.(client.Object))
			return err
		})))
	}
	return all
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

func (s *scenario) expectEqual(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *scenario) expectPods(want ...string) {
	s.Helper()
	var names []string
	for _, pod := range s.pods(nil) {
		names = append(names, pod.Name)
	}
	s.expectEqual("pods", names, want)
}

// expect settles, and returns a condition that must be true then.
func (s *scenario) expect(name string) metav1.Condition {
	s.Helper()
	s.Settle()
	c := s.condition(name)
	if c.Status != metav1.ConditionTrue || c.ObservedGeneration != s.shop().Generation {
		s.Fatalf("%s does not hold: %+v", name, c)
	}
	return c
}

// expectLeader settles, and expects a ready Database whose status names the true primary.
func (s *scenario) expectLeader(primary string) {
	s.Helper()
	s.expect(topology.ConditionReady)
	s.expectEqual("the primary, in truth and in the status", []string{s.pg.Primary(), s.shop().Status.Components[0].Primary}, []string{primary, primary})
}

// expectReady is expectLeader with every acknowledged write.
func (s *scenario) expectReady(primary string) {
	s.Helper()
	s.expectLeader(primary)
	s.expectNoLoss()
}

func (s *scenario) expectNoLoss() {
	s.Helper()
	if acknowledged, lost := s.pg.Writes(); lost > 0 || acknowledged == 0 {
		s.Fatalf("%d of %d acknowledged writes are lost", lost, acknowledged)
	}
}

func (s *scenario) expectStopped() {
	s.Helper()
	s.expect(topology.ConditionStopped)
	s.expectPods()
}

// expectBlocked settles, and returns the condition's message, which must mention each of the words.
func (s *scenario) expectBlocked(reason plan.Reason, words ...string) string {
	s.Helper()
	c := s.expect(topology.ConditionBlocked)
	if c.Reason != string(reason) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Message, w) }) {
		s.Fatalf("blocked with %s: %s\nwant %s, mentioning %q", c.Reason, c.Message, reason, words)
	}
	return c.Message
}

// expectGone settles, and expects the Database to have left exactly these objects.
func (s *scenario) expectGone(kept ...string) {
	s.Helper()
	s.Settle()
	if shop := s.shop(); shop != nil {
		s.Fatalf("the Database is still there: %+v", shop.Status.Conditions)
	}
	var left []string
	for name := range s.uids() {
		left = append(left, name)
	}
	s.expectEqual("what is left", slices.Sorted(slices.Values(left)), slices.Sorted(slices.Values(kept)))
}

// follow does what the kubectl command in a remedy would, and returns the annotation's value.
func (s *scenario) follow(remedy, key string) string {
	s.Helper()
	command := regexp.MustCompile("`kubectl [^`]*annotate [^`]*" + regexp.QuoteMeta(key) + `='?([^'` + "`" + ` ]+)`).FindStringSubmatch(remedy)
	if command == nil {
		s.Fatalf("no command sets %s in: %s", key, remedy)
	}
	s.annotate(key, command[1])
	return command[1]
}

// requestsDuring returns the operator's requests from the start of f until an hour after it.
func (s *scenario) requestsDuring(f func()) []lifecycletest.Request {
	s.Helper()
	before := len(s.Requests())
	f()
	s.Advance(time.Hour)
	return s.Requests()[before:]
}

func (s *scenario) expectSilence(when string, f func()) {
	s.Helper()
	if requests := s.requestsDuring(f); len(requests) > 0 {
		s.Fatalf("%s, the operator sent %d requests, first %v", when, len(requests), requests[:min(8, len(requests))])
	}
}

func (s *scenario) expectOnlyStatusWrites(f func()) {
	s.Helper()
	for _, r := range s.requestsDuring(f) {
		if r.Writes() && r.Subresource != "status" {
			s.Fatalf("the operator sent: %s", r)
		}
	}
}

// crashAtEachWrite runs a scenario once for each write but status that the operator sends after
// arm is called, and each time replaces the operator just after that write.
func crashAtEachWrite(t *testing.T, run func(t *testing.T, arm func(*scenario))) {
	t.Parallel()
	for n, crashed := 1, true; crashed && !t.Failed(); n++ {
		crashed = false
		t.Run(fmt.Sprintf("write %d", n), func(t *testing.T) {
			run(t, func(s *scenario) {
				writes := 0
				s.Intercept(func(r lifecycletest.Request, send func() error) error {
					err := send()
					if r.Writes() && r.Subresource != "status" {
						if writes++; writes == n {
							crashed = true
							s.note("# crash after " + r.String() + "\n")
							s.Advance(time.Duration(n%3) * time.Second)
							s.startOperator()
						}
					}
					return err
				})
			})
		})
		if n == 1 && !crashed {
			t.Error("the operator wrote nothing")
		}
	}
}
