package lifecycletest_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
)

// myEngine is an embedder's engine. Its members publish their role in an annotation, and make the replica that
// their ConfigMap names synchronous.
func myEngine() ha.Engine {
	return ha.Engine{
		Name: "patroni", Interpret: myInterpret, Amend: myAmend,
		Preset: func(site ha.Site) ha.Preset {
			return ha.Preset{
				Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: site.Component.Name}}}},
				DataPath: "/data", Start: ha.PrimaryFirst,
				State: []plan.Ref{{APIVersion: "v1", Kind: "ConfigMap", Name: site.Names().Workload() + "-state"}},
			}
		},
		Probe:      func(context.Context, ha.Conn, string) (ha.Report, error) { return ha.Report{}, errors.ErrUnsupported },
		Switchover: func(context.Context, ha.Conn, plan.Call) error { return errors.ErrUnsupported },
	}
}

func myInterpret(e ha.Evidence) (g ha.Group) {
	for _, pod := range e.Pods {
		m := ha.MemberOf(pod)
		m.Report.Role = ha.Role(pod.Annotations["example.com/role"])
		g.Members = append(g.Members, m)
	}
	primary, found := g.Primary()
	if !found {
		return g
	}
	g.Ask = []string{primary.Name}
	heard := e.Reports[primary.Name]
	for i := range g.Members {
		m := &g.Members[i]
		switch follower, listed := heard.Followers[m.Name]; {
		case m.Name == primary.Name:
			m.Report.Err = heard.Err
		case listed:
			m.Report = follower
		case heard.Followers != nil:
			m.Report.Following = ha.No
		}
		if m.Name == e.Switchover.To && m.Name != primary.Name && m.Report.CanLead != ha.Yes {
			m.Report.CanLead = ha.No
		}
	}
	return g
}

func myAmend(e ha.Evidence) (changed []plan.Object) {
	for _, obj := range e.State {
		if state := obj.(*corev1.ConfigMap).DeepCopy(); state.Data["synchronous"] != e.Switchover.To {
			state.Data = map[string]string{"synchronous": e.Switchover.To}
			changed = append(changed, state)
		}
	}
	return changed
}

var myMembers = lifecycletest.Members{
	Publish: func(g ha.Group, obj client.Object) {
		if pod, isPod := obj.(*corev1.Pod); isPod {
			member, _ := g.Member(pod.Name)
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "example.com/role", string(member.Report.Role))
		}
	},
	Obey: func(state []plan.Object) (orders lifecycletest.Orders) {
		for _, obj := range state {
			orders.Synchronous = obj.(*corev1.ConfigMap).Data["synchronous"]
		}
		return orders
	},
}

func switchoverWith(engine ha.Engine) lifecycletest.Scenario {
	return lifecycletest.Scenario{
		Options: lifecycletest.Options{Scheme: scheme},
		Operator: func(env *lifecycletest.Env) lifecycletest.Operator {
			planner := lifecycle.Planner{Engines: []ha.Engine{env.SimulateMembers(engine, myMembers)}}
			return lifecycletest.For(desired, status, reconciler.Options{Planner: planner})
		},
		Setup: []lifecycletest.Step{create},
		Steps: []lifecycletest.Step{patchShop("switch over", `{"metadata":{"annotations":{"ballast.dev/switchover":"pg"}}}`)},
	}
}

func TestMyEngineSwitchesOverUnderFaults(t *testing.T) {
	lifecycletest.Explore(t, switchoverWith(myEngine()), lifecycletest.Search{Sample: 30})
}

func TestAnEnginesOwnMistakeIsFound(t *testing.T) {
	careless := myEngine()
	careless.Amend = nil
	careless.Interpret = func(e ha.Evidence) ha.Group {
		e.Switchover = ha.Move{}
		return myInterpret(e)
	}
	failure := explore(switchoverWith(careless), lifecycletest.Search{})
	if !strings.Contains(failure, ":stall/shop-pg-1") || !strings.Contains(failure, "lost writes: ") {
		t.Errorf("the failure is:\n%s", failure)
	}
}
