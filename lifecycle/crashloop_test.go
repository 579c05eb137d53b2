package lifecycle_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ballast-k8s/ballast/ha"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// Without a probe, a container is ready after each restart, until it crashes again.
func TestACrashLoopThatIsReadyBetweenCrashesIsNamed(t *testing.T) {
	all := moments(t)
	settled := all[slices.IndexFunc(all, func(m moment) bool { return m.about == "default/shop: running\n" })]
	began := settled.got.Now.Add(time.Hour)
	// The next probe of pg must not come before the look that this test is about.
	engine := settled.planner.Engines[0]
	preset := engine.Preset
	engine.Preset = func(site ha.Site) ha.Preset {
		p := preset(site)
		p.ProbeInterval = time.Minute
		return p
	}
	settled.planner.Engines = []ha.Engine{engine}
	var last *plan.Plan
	planAt := func(restarted, now time.Duration) plan.Plan {
		m, ref := settled.clone(), objects.Pod.Ref("default", "shop-web-1")
		at := metav1.NewTime(began.Add(restarted))
		pod := m.got.Objects[slices.IndexFunc(m.got.Objects, func(o plan.Object) bool { return objects.RefOf(o) == ref })].(*corev1.Pod)
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: at}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "web", Ready: true, RestartCount: 4, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: 3, StartedAt: metav1.NewTime(at.Add(-time.Minute)), FinishedAt: metav1.NewTime(at.Add(2*time.Second - time.Minute)),
			}},
		}}
		m.got.Now, m.got.Last = began.Add(now), last
		meetNeeds(t, &m)
		last = new(m.plan())
		return *last
	}

	for restarted, phase := range []plan.Reason{plan.Degraded, plan.Degraded, plan.Blocked} {
		at := time.Duration(restarted) * 5 * time.Minute
		p := planAt(at, at+time.Second)
		if p.Phase != phase || len(p.Waits) != 1 || p.Waits[0].Reason != plan.CrashLoop || !p.Waits[0].Since.Equal(began) || p.RequeueAfter != 18*time.Second {
			t.Fatalf("after %v, want %s by a crash loop, and another look in 18s; got\n%s", at, phase, p)
		}
	}
	if p := planAt(10*time.Minute, 10*time.Minute+19*time.Second); p.Phase != plan.Running {
		t.Errorf("it has outlasted its last run by far, but got\n%s", p)
	}
}
