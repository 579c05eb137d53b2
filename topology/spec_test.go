package topology_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/topology"
)

func TestDeadline(t *testing.T) {
	for _, tt := range []struct {
		set  *metav1.Duration
		want time.Duration
	}{
		{nil, 10 * time.Minute},
		{&metav1.Duration{}, 10 * time.Minute},
		{&metav1.Duration{Duration: -time.Second}, 10 * time.Minute},
		{&metav1.Duration{Duration: 15 * time.Second}, 15 * time.Second},
	} {
		if got := (topology.Spec{ProgressDeadline: tt.set}).Deadline(); got != tt.want {
			t.Errorf("Deadline of %v = %v, want %v", tt.set, got, tt.want)
		}
	}
}

func TestTerminationPolicyKnown(t *testing.T) {
	for policy, want := range map[topology.TerminationPolicy]bool{
		"": true, "DoNotTerminate": true, "Halt": true, "Delete": true, "WipeOut": true,
		"Wipeout": false, "delete": false, " ": false,
	} {
		if got := policy.Known(); got != want {
			t.Errorf("%q.Known() = %t, want %t", policy, got, want)
		}
	}
}

func TestSize(t *testing.T) {
	if got := (topology.Component{}).Size(); got != 1 {
		t.Errorf("default size = %d, want 1", got)
	}
	for _, want := range []int32{0, 3} {
		if got := (topology.Component{Replicas: &want}).Size(); got != want {
			t.Errorf("size = %d, want %d", got, want)
		}
	}
}

func TestAllVolumes(t *testing.T) {
	data := topology.Volume{Name: "data", Size: *quantity("1Gi")}
	wal := topology.Volume{Name: "wal", Size: *quantity("2Gi")}
	for name, tt := range map[string]struct {
		component topology.Component
		want      []topology.Volume
	}{
		"none":    {},
		"storage": {topology.Component{Storage: &data.Size}, []topology.Volume{data}},
		"volumes": {topology.Component{Volumes: []topology.Volume{wal}}, []topology.Volume{wal}},
		"both":    {topology.Component{Storage: &data.Size, Volumes: []topology.Volume{wal}}, []topology.Volume{data, wal}},
	} {
		if diff := cmp.Diff(tt.want, tt.component.AllVolumes()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// A client that reads a spec and writes it back must neither add a field nor lose one.
func TestSpecSurvivesARoundTrip(t *testing.T) {
	for name, text := range map[string]string{
		"least": `{"components": [{"name": "db"}]}`,
		"most": `{
			"stopped": true, "terminationPolicy": "Delete", "cordonPolicy": "Ignore", "progressDeadline": "15s",
			"components": [{
				"name": "db", "engine": "any", "image": "db:1", "replicas": 0, "storage": "1Gi",
				"resources": {"limits": {"memory": "512Mi"}}, "command": ["db"], "env": [{"name": "A", "value": "1"}],
				"ports": [{"name": "dns", "port": 53, "protocol": "UDP"}],
				"volumes": [{"name": "wal", "size": "2Gi", "mountPath": "/wal", "storageClassName": ""}],
				"credentialsSecret": "mine", "parameters": {"a.b": "1"}, "dependsOn": ["other"],
				"template": {"spec": {"securityContext": null, "containers": [{"name": "side", "$patch": "delete"}]}}
			}]
		}`,
	} {
		t.Run(name, func(t *testing.T) {
			written, err := json.Marshal(new(decode[topology.Spec](t, []byte(text))).DeepCopy())
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(decode[any](t, []byte(text)), decode[any](t, written)); diff != "" {
				t.Errorf("(-read +written):\n%s", diff)
			}
		})
	}
}

func decode[T any](t *testing.T, text []byte) T {
	t.Helper()
	var out T
	if err := json.Unmarshal(text, &out); err != nil {
		t.Fatal(err)
	}
	return out
}
