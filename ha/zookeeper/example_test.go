package zookeeper_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/topology"
)

// Any line of zoo.cfg is a parameter, but for those that the engine needs as they are.
func ExampleEngine() {
	planner := lifecycle.Planner{Engines: []ha.Engine{zookeeper.Engine(zookeeper.Options{})}}
	spec := topology.Spec{Components: []topology.Component{{
		Name: "zookeeper", Engine: "zookeeper", Image: "zookeeper:3.9", Replicas: new(int32(3)),
		Parameters: topology.Parameters{"heap": "1Gi", "zoo.maxClientCnxns": "200", "zoo.reconfigEnabled": "false"},
	}}}
	fmt.Println(planner.Validate("store", spec, field.NewPath("spec")).ToAggregate())
	// Output: spec.components[0].parameters[zoo.reconfigEnabled]: Forbidden: the engine manages this setting
}
