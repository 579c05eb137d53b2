package topology_test

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/topology"
)

func ExampleSpec_Validate() {
	spec := topology.Spec{Components: []topology.Component{
		{Name: "db", Replicas: new(int32(0)), DependsOn: []string{"web"}},
		{Name: "web", DependsOn: []string{"db", "cache"}},
	}}
	for _, err := range spec.Validate("shop", field.NewPath("spec")) {
		fmt.Println(err)
	}
	// Output:
	// spec.components[0].replicas: Invalid value: 0: must be from 1 to 1000; to run no pod, set stopped
	// spec.components[1].dependsOn[0]: Invalid value: "db": makes a cycle: db -> web -> db
	// spec.components[1].dependsOn[1]: Not found: "cache"
}

func ExampleNames() {
	n := topology.Names{Cluster: "shop", Component: "db"}
	fmt.Println(n.Workload(), n.ReplicasService(), n.HeadlessService())
	fmt.Println(n.CredentialsSecret(), n.InternalSecret())
	fmt.Println(n.Member(2), n.Claim(topology.DataVolume, 2))
	fmt.Println(n.Labels())
	// Output:
	// shop-db shop-db-replicas shop-db-headless
	// shop-db-credentials shop-db-internal
	// shop-db-2 data-shop-db-2
	// map[ballast.dev/cluster:shop ballast.dev/component:db]
}

func ExampleOrdinal() {
	fmt.Println(topology.Ordinal("data-shop-db-2"))
	// Output: data-shop-db 2 true
}

func ExampleParameters() {
	var p topology.Parameters
	err := json.Unmarshal([]byte(`{"ttl": 30, "postgresql": {"max_connections": 200, "jit": false}}`), &p)
	fmt.Println(p, err)
	// Output: map[postgresql.jit:false postgresql.max_connections:200 ttl:30] <nil>
}

func ExampleStatus_MergeInto() {
	var stored topology.Status // in your resource
	fresh := topology.Status{ObservedGeneration: 4}

	fmt.Println("needs a write:", fresh.MergeInto(&stored))
	fmt.Println("needs a write:", fresh.MergeInto(&stored))
	// Output:
	// needs a write: true
	// needs a write: false
}
