package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/topology"
)

// problems lists a spec's errors as "path: type", which leaves the wording free to change.
func problems(cluster string, s topology.Spec) []string {
	var out []string
	for _, err := range s.Validate(cluster, field.NewPath("spec")) {
		out = append(out, err.Field+": "+err.Type.String())
	}
	return out
}

func quantity(text string) *resource.Quantity { return new(resource.MustParse(text)) }

func named(names ...string) []topology.Component {
	var out []topology.Component
	for _, name := range names {
		out = append(out, topology.Component{Name: name})
	}
	return out
}

func numbered(n int) []topology.Component {
	out := make([]topology.Component, n)
	for i := range out {
		out[i].Name = fmt.Sprint("c", i)
	}
	return out
}

func TestValidateClusterName(t *testing.T) {
	for name, valid := range map[string]bool{
		"shop": true, "shop-2": true, "s": true,
		"": false, "Shop": false, "shop-": false,
		// Both are names that an owner can have and a Service cannot.
		"2shop": false, "shop.example": false,
	} {
		var want []string
		if !valid {
			want = []string{"metadata.name: Invalid value"}
		}
		if diff := cmp.Diff(want, problems(name, topology.Spec{Components: named("db")})); diff != "" {
			t.Errorf("cluster %q (-want +got):\n%s", name, diff)
		}
	}
}

func TestValidateSpec(t *testing.T) {
	db := named("db")
	tests := map[string]struct {
		spec topology.Spec
		want []string
	}{
		"a name is enough": {spec: topology.Spec{Components: db}},
		"every field set": {spec: topology.Spec{
			Components: db, Stopped: true, TerminationPolicy: topology.WipeOut,
			CordonPolicy: topology.CordonIgnore, ProgressDeadline: &metav1.Duration{Duration: time.Second},
		}},
		"no components":       {want: []string{"spec.components: Required value"}},
		"the most components": {spec: topology.Spec{Components: numbered(128)}},
		"too many windows hide no other error": {
			topology.Spec{Components: numbered(129), MaintenanceWindows: slices.Repeat([]topology.MaintenanceWindow{{Start: "02:00", Duration: metav1.Duration{Duration: time.Hour}}}, 65)},
			[]string{"spec.components: Too many", "spec.maintenanceWindows: Too many"},
		},
		"too many components": {topology.Spec{Components: numbered(129)}, []string{"spec.components: Too many"}},
		"a policy in the wrong case": {
			topology.Spec{Components: db, TerminationPolicy: "delete"},
			[]string{"spec.terminationPolicy: Unsupported value"},
		},
		"a deadline of zero": {
			topology.Spec{Components: db, ProgressDeadline: &metav1.Duration{}},
			[]string{"spec.progressDeadline: Invalid value"},
		},
		"a name twice": {
			topology.Spec{Components: named("db", "web", "db")},
			[]string{"spec.components[2].name: Duplicate value"},
		},
		"names of another component's Services": {
			topology.Spec{Components: named("db-replicas", "db", "db-headless")},
			[]string{"spec.components[0].name: Invalid value", "spec.components[2].name: Invalid value"},
		},
		"a Service's suffix that collides with nothing": {spec: topology.Spec{Components: named("db-replicas", "web")}},
		"all errors at once": {
			topology.Spec{
				TerminationPolicy: "Keep", CordonPolicy: "Panic", ProgressDeadline: &metav1.Duration{Duration: -1},
				Components: []topology.Component{
					{Name: "DB", Replicas: new(int32(0)), Storage: quantity("0")},
					{Name: "web", Ports: []topology.Port{{Name: "http"}}, DependsOn: []string{"cache"}},
				},
			},
			[]string{
				"spec.terminationPolicy: Unsupported value",
				"spec.cordonPolicy: Unsupported value",
				"spec.progressDeadline: Invalid value",
				"spec.components[0].name: Invalid value",
				"spec.components[0].replicas: Invalid value",
				"spec.components[0].storage: Invalid value",
				"spec.components[1].ports[0].port: Invalid value",
				"spec.components[1].dependsOn[0]: Not found",
			},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			before := tt.spec.DeepCopy()
			if diff := cmp.Diff(tt.want, problems("shop", tt.spec)); diff != "" {
				t.Errorf("errors (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(*before, tt.spec); diff != "" {
				t.Errorf("Validate changed the spec:\n%s", diff)
			}
		})
	}
}

func TestValidateComponent(t *testing.T) {
	type component = topology.Component
	gi := resource.MustParse("1Gi")
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
	}
	tests := map[string]struct {
		component component
		want      []string // under spec.components[0]
	}{
		"every field set": {component: component{
			Name: "db", Engine: "any", Image: "postgres:15", Replicas: new(int32(3)), Storage: &gi,
			CredentialsSecret: "db.credentials",
			Resources:         corev1.ResourceRequirements{Requests: amounts("1", "1Gi"), Limits: amounts("1000m", "2Gi")},
			Env:               []corev1.EnvVar{{Name: "a.b", Value: "1"}, {Name: "IP", ValueFrom: &corev1.EnvVarSource{}}},
			Ports:             []topology.Port{{Name: "dns", Port: 53}, {Name: "dns-udp", Port: 53, Protocol: "UDP"}},
			Volumes:           []topology.Volume{{Name: "wal", Size: gi, MountPath: "/wal"}},
		}},
		"no name":          {component{}, []string{"name: Invalid value"}},
		"the longest name": {component: component{Name: strings.Repeat("x", 52-len("shop-"))}},
		"a name too long for a StatefulSet": {
			component{Name: strings.Repeat("x", 53-len("shop-"))}, []string{"name: Invalid value"},
		},
		"no replicas":       {component{Name: "db", Replicas: new(int32(0))}, []string{"replicas: Invalid value"}},
		"negative replicas": {component{Name: "db", Replicas: new(int32(-1))}, []string{"replicas: Invalid value"}},
		"the most replicas": {component: component{Name: "db", Replicas: new(int32(1000))}},
		"too many replicas": {component{Name: "db", Replicas: new(int32(1001))}, []string{"replicas: Invalid value"}},
		"a padded image":    {component{Name: "db", Image: "postgres\n"}, []string{"image: Invalid value"}},
		"a Secret's name":   {component{Name: "db", CredentialsSecret: "a/b"}, []string{"credentialsSecret: Invalid value"}},
		"env": {
			component{Name: "db", Env: []corev1.EnvVar{
				{Name: "A=B"}, {Value: "nameless"}, {Name: "C", Value: "1", ValueFrom: &corev1.EnvVarSource{}},
			}},
			[]string{"env[0].name: Invalid value", "env[1].name: Invalid value", "env[2].valueFrom: Forbidden"},
		},
		"requests above their limits": {
			component{Name: "db", Resources: corev1.ResourceRequirements{Requests: amounts("2", "1Gi"), Limits: amounts("1", "1G")}},
			[]string{"resources.requests[cpu]: Invalid value", "resources.requests[memory]: Invalid value"},
		},
		"requests without limits": {
			component: component{Name: "db", Resources: corev1.ResourceRequirements{Requests: amounts("2", "1Gi")}},
		},
		"ports": {
			component{Name: "db", Ports: []topology.Port{
				{Name: "sql", Port: 65535}, {Name: "sql", Port: 1}, {Name: "longer-than-fifteen", Port: 2},
				{Name: "high", Port: 65536}, {Name: "lower", Port: 3, Protocol: "tcp"},
			}},
			[]string{
				"ports[1].name: Duplicate value", "ports[2].name: Invalid value",
				"ports[3].port: Invalid value", "ports[4].protocol: Unsupported value",
			},
		},
		"negative storage": {component{Name: "db", Storage: quantity("-1Gi")}, []string{"storage: Invalid value"}},
		"volumes": {
			component{Name: "db", Volumes: []topology.Volume{
				{Name: "wal", Size: gi}, {Name: "wal", Size: gi, MountPath: "/other"}, {Name: "Logs", Size: gi},
				{Name: "empty"}, {Name: "relative", Size: gi, MountPath: "tmp"},
			}},
			[]string{
				"volumes[1].name: Duplicate value", "volumes[2].name: Invalid value",
				"volumes[3].size: Invalid value", "volumes[4].mountPath: Invalid value",
			},
		},
		"the data volume in full": {component: component{Name: "db", Volumes: []topology.Volume{{Name: "data", Size: gi}}}},
		"the data volume both ways": {
			component{Name: "db", Storage: &gi, Volumes: []topology.Volume{{Name: "data", Size: gi}}},
			[]string{"volumes[0].name: Duplicate value"},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var want []string
			for _, problem := range tt.want {
				want = append(want, "spec.components[0]."+problem)
			}
			if diff := cmp.Diff(want, problems("shop", topology.Spec{Components: []component{tt.component}})); diff != "" {
				t.Errorf("errors (-want +got):\n%s", diff)
			}
		})
	}
}

func TestValidateReportsUnderTheCallersPath(t *testing.T) {
	for want, at := range map[string]*field.Path{
		"spec.database.components": field.NewPath("spec", "database"),
		"components":               nil,
	} {
		if errs := (topology.Spec{}).Validate("shop", at); len(errs) != 1 || errs[0].Field != want {
			t.Errorf("errors = %v, want one at %s", errs, want)
		}
	}
}
