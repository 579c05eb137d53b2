package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

func TestAnOverdueWaitNamesItsCause(t *testing.T) {
	all := moments(t)
	settled := all[slices.IndexFunc(all, func(m moment) bool { return m.about == "default/shop: running\n" })]
	waiting := func(state string) string { return `{status: {containerStatuses: [{name: web, ` + state + `}]}}` }
	for _, tc := range []struct {
		pod, event string
		reason     plan.Reason
		says       string
	}{
		{waiting(`state: {waiting: {reason: ErrImagePull, message: denied}}`), "", plan.ImagePullFailed, "web:1"},
		{waiting(`state: {waiting: {reason: CreateContainerConfigError, message: no secret}}`), "", plan.ConfigMissing, "no secret"},
		{waiting(`restartCount: 3, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}`), "", plan.OutOfMemory, "the node's"},
		{waiting(`restartCount: 3, lastState: {terminated: {exitCode: 2}}`), "", plan.CrashLoop, "code 2"},
		{waiting(`state: {waiting: {reason: ContainerCreating}}`), "secret tls not found", plan.ConfigMissing, "tls"},
		{waiting(`state: {waiting: {reason: ContainerCreating}}`), "bad superblock", plan.MountFailed, "superblock"},
		{`{spec: {initContainers: [{name: wait}]}, status: {initContainerStatuses: [{name: wait, state: {running: {}}}]}}`, "", plan.InitStuck, "/etc/web.conf"},
		{
			`{spec: {initContainers: [{name: wait, restartPolicy: Never}]}, status: {initContainerStatuses: [{name: wait, started: true, state: {running: {}}}]}}`,
			"", plan.InitStuck, "/etc/web.conf",
		},
		{`{spec: {nodeName: ""}, status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no cpu}]}}`, "", plan.Unschedulable, "no cpu"},
	} {
		m, ref := settled.clone(), objects.Pod.Ref("default", "shop-web-1")
		pod := m.got.Objects[slices.IndexFunc(m.got.Objects, func(o plan.Object) bool { return objects.RefOf(o) == ref })].(*corev1.Pod)
		pod.Status, m.got.Now = corev1.PodStatus{}, m.got.Now.Add(time.Hour)
		if err := yaml.Unmarshal([]byte(tc.pod), pod); err != nil {
			t.Fatal(err)
		}
		m.got.Events = map[plan.Ref][]corev1.Event{ref: {{InvolvedObject: corev1.ObjectReference{UID: pod.UID}, Reason: "FailedMount", Message: tc.event}}}
		meetNeeds(t, &m)
		if p := m.plan(); !slices.ContainsFunc(p.Waits, func(w plan.Wait) bool {
			return w.Blocked && w.Reason == tc.reason && strings.Contains(w.Message, tc.says)
		}) {
			t.Errorf("want %s about %q, got\n%s", tc.reason, tc.says, p)
		}
	}
}
