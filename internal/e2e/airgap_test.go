package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// An upgrade brings a helper container from Docker Hub to a site that cannot reach it. That must cost
// no healthy pod, and the status must name the image instead of saying Running.
func TestFoundingAirGappedHelperImage(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// The spec's helper has no securityContext.
	e.Kubectl("label", "--overwrite", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	operator, mirror, images := e.StartOperator(), e.Registry(), e.WatchImages()

	e.Step("without the mirror rule, the allow-list refuses every image")
	s := store{e.Apply("air-gapped.yaml", func(spec *topology.Spec) { spec.Images.Mirrors = nil })}
	s.wantMentioned(s.Wait("Blocked", "InvalidSpec").Message, `"lab/zookeeper:3.8.0"`, `"lab/minio:2025.01"`, `"busybox:1.35"`, "allow-list")
	for _, r := range operator.Requests() {
		if r.IsWrite() && r.Resource != "clusters/status" {
			t.Errorf("the refused spec caused a write: %v", r)
		}
	}
	s.WaitOnly()

	s = store{e.Apply("air-gapped.yaml")}
	s.Wait("Ready", "")
	z, b := useEnsemble(s), useBucket(s)
	before := s.incarnations()
	members := slices.Collect(maps.Keys(before))

	// Registries and nodes keep what they are given, so each run has a corner of the mirror to itself.
	const helper = "msoap/shell2http:1.16.0"
	corner := mirror + "/" + e.Namespace
	s.change(`[{"op": "add", "path": "/spec/images/mirrors/-", "value": {"from": "docker.io/msoap", "to": %q}}]`, corner+"/msoap")
	setHelper := func(image string) {
		s.change(`[{"op": "replace", "path": "/spec/components/1/template/spec/initContainers/0/image", "value": %q}]`, image)
	}

	setHelper(helper)
	s.wantMentioned(s.Wait("Blocked", "ImagePullFailed").Message, "init container helper", " "+helper, "mirrored as "+corner+"/"+helper, "not found")
	s.Consistently("no member to be touched", 3*time.Second, func() error { return s.untouched(before) })
	if s.Is("Ready", "") == nil {
		t.Error("the cluster is Ready, although its spec is not in effect")
	}
	if got := s.Kubectl("get", "statefulset", minioName, "--output=yaml"); strings.Contains(got, helper) {
		t.Error("the StatefulSet has the image, so a member that died now would not come back")
	}

	e.Step("a revert clears it")
	setHelper("busybox:1.35")
	s.Wait("Ready", "")
	s.Eventually("the proof's pod to go", func() error { return s.HasPods(members...) })
	s.Must(s.untouched(before))

	e.Step("a push lets the rollout go on by itself")
	setHelper(helper)
	s.Wait("Blocked", "ImagePullFailed")
	s.Must(s.untouched(before))
	history := s.Follow()
	e.CopyImage(mirror+"/library/busybox:1.35", corner+"/"+helper)
	minios := maps.Clone(before)
	maps.DeleteFunc(minios, func(name, _ string) bool { return !strings.HasPrefix(name, minioName) })
	maps.DeleteFunc(before, func(name, _ string) bool { return minios[name] != "" })
	s.waitReplaced(minios)
	s.Eventually("the proof's pod to go", func() error { return s.HasPods(members...) })
	if changes := history.End(); history.FewestUp() < len(members)-1 {
		t.Errorf("more than one member was down: %v", changes)
	}
	s.Must(s.untouched(before))
	z.verify(3)
	b.verify()

	want := []string{corner + "/" + helper, mirror + "/lab/minio:2025.01", mirror + "/lab/zookeeper:3.8.0", mirror + "/library/busybox:1.35"}
	if diff := cmp.Diff(want, images()); diff != "" {
		t.Errorf("the images of all pods that ever existed:\n%s", diff)
	}
}

func (s store) wantMentioned(message string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(message, part) {
			s.Errorf("the status does not mention %q: %s", part, message)
		}
	}
}
