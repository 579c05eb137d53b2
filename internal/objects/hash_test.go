package objects_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/internal/objects"
)

func memory(size string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}}
}

// A change to any of these values restarts every pod that Ballast manages. Mend the code, not the test.
func TestHashIsAStoredFormat(t *testing.T) {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "db", "tier": ""}},
		Spec: corev1.PodSpec{EnableServiceLinks: new(false), Containers: []corev1.Container{{
			Name: "db", Image: "db:1", Command: []string{"run", "--fast"}, Resources: memory("512Mi"), TTY: true,
			ReadinessProbe: &corev1.Probe{PeriodSeconds: 5, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString("sql")}}},
		}}},
	}
	for _, tc := range []struct{ name, got, want string }{
		{"nothing", objects.Hash(corev1.PodSpec{}), "0000000000000000"},
		{"text, by FNV-1a", objects.Hash("a"), "af63dc4c8601ec8c"},
		{"a number, by its IEEE 754 bits", objects.Hash(1), "3ff0000000000000"},
		{"a quantity", objects.Hash(resource.MustParse("512Mi")), "0aca5b82ec2fe9d1"},
		{"a time", objects.Hash(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)), "5f239f56f5dfc98d"},
		{"a Secret's data", objects.Hash(map[string][]byte{"password": []byte("x")}), "168a975225e77a89"},
		{"parameters", objects.Hash(map[string]any{"ttl": 30.0, "tags": []any{"a", true, nil}}), "10331139b338dd7e"},
		{"a template", objects.Hash(template), "b8bd3ef94c29c4fb"},
		{"a digest, by SHA-256", objects.Digest("abc"), "ba7816bf8f01cfea"},
		{"a digest of parts", objects.Digest("a", "bc"), "40bb547d936bbd31"},
	} {
		if tc.got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, tc.got, tc.want)
		}
	}
}

func TestEqualQuantitiesHashAlikeAndDoNotDiffer(t *testing.T) {
	pod := func(size string) *corev1.Pod {
		return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Resources: memory(size)}}}}
	}
	groups := [][]string{
		{"0.5Gi", "512Mi", "536870912", "536870912000m"},
		{"1", "1000m", "1.0", "1e0", "0.001k"},
		{"1G", "1e9", "1000M"},
		{"1Gi", "1024Mi", "1.0Gi"},
		{"1m", "0.0001", "100n"}, // the server rounds up
		{"0", "0Gi", "0m", "0.0", "0M"},
	}
	for i, group := range groups {
		for j, others := range groups {
			for _, a := range group {
				for _, b := range others {
					alike, paths := objects.Hash(pod(a)) == objects.Hash(pod(b)), objects.Differences(pod(a), pod(b))
					if alike != (i == j) || (len(paths) == 0) != (i == j) {
						t.Errorf("%s and %s: hash alike: %t; differences: %v", a, b, alike, paths)
					}
				}
			}
		}
	}
}

func TestHashIgnoresWhatSaysNothing(t *testing.T) {
	type old struct{ Name, Image string }
	type later struct {
		Added       *bool
		Image, Name string
	}
	for name, pair := range map[string][2]string{
		"new fields, and their order": {objects.Hash(old{"a", "b"}), objects.Hash(later{Name: "a", Image: "b"})},
		"empty lists and maps":        {objects.Hash(corev1.PodSpec{}), objects.Hash(corev1.PodSpec{Volumes: []corev1.Volume{}, NodeSelector: map[string]string{}})},
		"the kind":                    {objects.Hash(corev1.Pod{}), objects.Hash(corev1.Pod{TypeMeta: metav1.TypeMeta{Kind: "Pod"}})},
		"a number's type":             {objects.Hash([]any{int64(3), uint8(4)}), objects.Hash([]any{3.0, 4})},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s changed the hash", name)
		}
	}
}

func TestHashTellsApart(t *testing.T) {
	command := func(words ...string) corev1.PodSpec {
		return corev1.PodSpec{Containers: []corev1.Container{{Command: words}}}
	}
	seen := map[string]int{}
	for i, spec := range []corev1.PodSpec{
		{},
		{EnableServiceLinks: new(false)},
		{EnableServiceLinks: new(true)},
		{HostUsers: new(true)},
		{SecurityContext: &corev1.PodSecurityContext{}},
		{Hostname: "a", Subdomain: "b"},
		{Hostname: "b", Subdomain: "a"},
		{NodeSelector: map[string]string{"a": ""}},
		{NodeSelector: map[string]string{"a": "b"}},
		{NodeSelector: map[string]string{"b": "a"}},
		{NodeSelector: map[string]string{"a": "1", "b": "2"}},
		{NodeSelector: map[string]string{"a": "2", "b": "1"}},
		command(), command(""), command("", ""), command("a", "b"), command("b", "a"), command("ab"),
	} {
		if j, taken := seen[objects.Hash(spec)]; taken {
			t.Errorf("specs %d and %d hash alike", j, i)
		}
		seen[objects.Hash(spec)] = i
	}
}
