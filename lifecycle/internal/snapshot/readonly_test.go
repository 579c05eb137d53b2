package snapshot_test

import (
	"reflect"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// eventful is a scene in which every part of the snapshot holds something.
func eventful() *ruletest.Scene {
	call := snapshot.HookCall{Event: topology.BeforeDelete}
	s := ruletest.New().Hook(call.Event).Hook(topology.RestoreData).
		Engine(func(e *ha.Engine, p *ha.Preset) {
			p.State = []plan.Ref{{APIVersion: "v1", Kind: "ConfigMap", Name: "state"}}
			e.Amend = func(e ha.Evidence) []plan.Object { return e.State }
		}).
		Running().Job(call).Crashing(2).Draining(0, 1).Restarted(3).
		Group(func(g *ha.Group) {
			g.Lock, g.Roster, g.Ask = &ha.Lock{Holder: "shop-db-0", Renewed: ruletest.Now()}, map[string]ha.Standing{"shop-db-0": ha.Joined}, []string{"shop-db-0"}
		}).
		Report(1, func(r *ha.Report) { r.Followers = map[string]ha.Report{"shop-db-2": {Lag: new(int64(1))}} }).
		Entry(func(e *record.Component) {
			e.Sizes, e.Restart, e.PVCUIDs = []int32{1}, []types.UID{"a"}, map[string]types.UID{"a": "b"}
			e.Hooks.Done, e.Hooks.Runs = []topology.Event{topology.AfterJoin}, map[topology.Event]int{topology.AfterJoin: 1}
		}).
		DB(func(c *topology.Component) { c.Image = "db:2" }).
		Observed(func(in *snapshot.Input) {
			in.Last = &plan.Plan{Waits: []plan.Wait{{Message: "earlier"}}}
			in.Events[objects.Pod.Ref("default", "shop-db-1")] = []corev1.Event{{Message: "event", Related: &corev1.ObjectReference{}}}
		})
	return s.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "state", Labels: s.Component().Binding().Selector()}})
}

// A rule can reach the snapshot only through its methods. This test calls every one of them, and those of
// whatever they return, and overwrites all that it is handed.
func TestNothingThatASnapshotHandsOutCanChangeIt(t *testing.T) {
	c, untouched := eventful().Component(), eventful().Component()
	if _, pending := c.PullCheck(); c.SpecErr() != nil || !pending || len(c.EngineState()) == 0 || len(c.Jobs()) == 0 {
		t.Fatalf("the scene is not as eventful as it should be: %v", c.SpecErr())
	}
	v := vandal{called: map[string]int{}, arguments: map[reflect.Type][]reflect.Value{}}
	offer(v, "db", "shop-db-1")
	offer(v, int32(0), int32(3))
	offer(v, c.Members()[1])
	offer(v, c.Pod("shop-db-1"))
	offer(v, c.Set().Object)
	offer(v, c.Jobs()[0])
	offer(v, c.PodRef("shop-db-1"))
	offer(v, topology.BeforeDelete)
	offer(v, snapshot.HookCall{Event: topology.BeforeDelete})
	v.overwrite(reflect.ValueOf(&[]snapshot.Component{c}))

	for _, method := range []string{"Component.Entry", "Component.With", "Group.Copy", "Pod.Copy", "PVC.Request", "Workload.Members"} {
		if v.called[method] == 0 {
			t.Errorf("%s was not reached", method)
		}
	}
	diff := gocmp.Diff(untouched, c,
		gocmp.Exporter(func(reflect.Type) bool { return true }),
		cmpopts.IgnoreTypes(ha.Engine{}),                  // its functions cannot be compared
		cmpopts.IgnoreFields(snapshot.Input{}, "Objects"), // they are in no order, and are all compared where they are indexed
	)
	if diff != "" {
		t.Errorf("the snapshot has changed:\n%s", diff)
	}
}

func TestWithLeavesTheComponentAsItWas(t *testing.T) {
	c := ruletest.Healthy().Component()
	var kept *record.Component
	changed := c.With(func(e *record.Component) { e.Memo.Members, e.Volumes[0], kept = 2, "other", e })
	kept.Volumes[0] = "later"

	seen, _ := changed.Cluster.Component("db")
	if c.Size() != 3 || c.Entry().Volumes[0] != "data" || seen.Size() != 2 || seen.Entry().Volumes[0] != "other" {
		t.Errorf("the component has %+v, and its successor's cluster %+v", c.Entry(), seen.Entry())
	}
}

// vandal overwrites all that code outside package snapshot could.
type vandal struct {
	called    map[string]int
	arguments map[reflect.Type][]reflect.Value
}

func offer[T any](v vandal, arguments ...T) {
	v.arguments[reflect.TypeFor[T]()] = lo.Map(arguments, func(a T, _ int) reflect.Value { return reflect.ValueOf(a) })
}

func (v vandal) overwrite(value reflect.Value) {
	if value.Type().PkgPath() == reflect.TypeFor[snapshot.Cluster]().PkgPath() {
		v.callMethods(value)
	}
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !value.IsNil() {
			v.overwrite(value.Elem())
		}
	case reflect.Slice:
		for _, element := range value.Seq2() {
			v.overwrite(element)
		}
	case reflect.Map:
		for _, element := range value.Seq2() {
			v.overwrite(element)
		}
		value.Clear()
	case reflect.Struct:
		for i := range value.NumField() {
			if value.Type().Field(i).IsExported() {
				v.overwrite(value.Field(i))
			}
		}
	}
	if value.CanSet() {
		value.SetZero()
	}
}

// callMethods calls each method of a type on the first few values of that type.
func (v vandal) callMethods(receiver reflect.Value) {
	if o, wraps := reflect.TypeAssert[snapshot.Viewer](receiver); wraps && !o.AsObject().Exists() {
		return
	}
	for i := range receiver.NumMethod() {
		method := receiver.Type().Method(i)
		name := receiver.Type().Name() + "." + method.Name
		if v.called[name] >= 3 || method.Name == "Deleted" { // nothing here is terminating
			continue
		}
		v.called[name]++
		for variant := range 2 {
			results := receiver.Method(i).Call(v.argumentsFor(receiver.Method(i).Type(), variant))
			if len(results) == 2 && results[1].Kind() == reflect.Bool && results[0].IsZero() { // it has found nothing
				continue
			}
			for _, result := range results {
				v.overwrite(result)
			}
		}
	}
}

func (v vandal) argumentsFor(method reflect.Type, variant int) []reflect.Value {
	var arguments []reflect.Value
	for i := range method.NumIn() {
		kind, offered := method.In(i), v.arguments[method.In(i)]
		switch {
		case method.IsVariadic() && i == method.NumIn()-1:
		case kind.Kind() == reflect.Func:
			arguments = append(arguments, reflect.MakeFunc(kind, v.callback(kind)))
		case len(offered) > 0:
			arguments = append(arguments, offered[(variant+i)%len(offered)])
		default:
			arguments = append(arguments, reflect.Zero(kind))
		}
	}
	return arguments
}

// callback says yes to every test. As an edit of the record, it overwrites the lists in its entry.
func (v vandal) callback(kind reflect.Type) func([]reflect.Value) []reflect.Value {
	return func(given []reflect.Value) []reflect.Value {
		if entry, isEdit := reflect.TypeAssert[*record.Component](given[0]); isEdit {
			v.overwrite(reflect.ValueOf(*entry))
			return nil
		}
		if kind.Out(0).Kind() == reflect.Bool {
			return []reflect.Value{reflect.ValueOf(true)}
		}
		return []reflect.Value{reflect.Zero(kind.Out(0))}
	}
}
