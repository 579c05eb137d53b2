package patroni_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// The files in testdata were captured from real clusters that ran the preset, and cut down to
// the fields that the engine reads. In each of them m2 is the primary.
const (
	fresh       = "v3.0-new.json"
	restarted   = "v3.0-restarted.json"             // stopped and started once
	synchronous = "v4.1-endpoints-synchronous.json" // switched over once; m1 is the synchronous standby

	m0, m1, m2 = "shop-postgres-0", "shop-postgres-1", "shop-postgres-2"

	lockName, configName, failoverName = "shop-postgres-leader", "shop-postgres-config", "shop-postgres-failover"
)

var engine = patroni.Engine(patroni.Options{})

func site(parameters topology.Parameters) ha.Site {
	return ha.Site{Namespace: "prod", Cluster: "shop", Members: 3, Component: topology.Component{
		Name: "postgres", Engine: "patroni", Image: "patroni:3", Replicas: new(int32(3)),
		Storage: new(resource.MustParse("1Gi")), Parameters: parameters,
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

// scene is a captured cluster that a test may alter.
type scene struct {
	ha.Evidence
	t *testing.T
}

func load(t *testing.T, name string) *scene {
	t.Helper()
	s := &scene{t: t, Evidence: ha.Evidence{Site: site(nil)}}
	if name == synchronous {
		s.Site = site(topology.Parameters{"dcs": "endpoints", "synchronous_mode": "true"})
	}
	var objects []*unstructured.Unstructured
	must(t, json.Unmarshal(read(t, name), &objects))
	for _, o := range objects {
		if o.GetKind() != "Pod" {
			s.State = append(s.State, o)
			continue
		}
		pod := &corev1.Pod{}
		must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, pod))
		s.Pods = append(s.Pods, pod)
	}
	return s
}

func (s *scene) object(name string) plan.Object {
	s.t.Helper()
	for _, pod := range s.Pods {
		if pod.Name == name {
			return pod
		}
	}
	i := slices.IndexFunc(s.State, func(o plan.Object) bool {
		return o.GetName() == name && o.GetObjectKind().GroupVersionKind().Kind != "Service"
	})
	if i < 0 {
		s.t.Fatalf("there is no %s", name)
	}
	return s.State[i]
}

func (s *scene) annotate(name, key, value string) {
	annotations := s.object(name).GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	s.object(name).SetAnnotations(annotations)
}

func (s *scene) erase(name, key string) {
	annotations := s.object(name).GetAnnotations()
	delete(annotations, key)
	s.object(name).SetAnnotations(annotations)
}

// overlay lays the fields of one JSON object over those of the one in an annotation.
func (s *scene) overlay(name, key, fields string) {
	s.t.Helper()
	var merged map[string]any
	must(s.t, json.Unmarshal([]byte(s.object(name).GetAnnotations()[key]), &merged))
	must(s.t, json.Unmarshal([]byte(fields), &merged))
	text, err := json.Marshal(merged)
	must(s.t, err)
	s.annotate(name, key, string(text))
}

func (s *scene) publish(member, fields string) { s.overlay(member, "status", fields) }
