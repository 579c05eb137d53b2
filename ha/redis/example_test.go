package redis_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/topology"
)

// Any line of redis.conf is a parameter, but for those that the engine needs as they are.
func ExampleEngine() {
	planner := lifecycle.Planner{Engines: []ha.Engine{redis.Engine(redis.Options{})}}
	spec := topology.Spec{Components: []topology.Component{{
		Name: "redis", Engine: "redis", Image: "redis:7.0", Replicas: new(int32(3)),
		Parameters: topology.Parameters{"downAfter": "10s", "redis.appendfsync": "always", "redis.appendonly": "no"},
	}}}
	fmt.Println(planner.Validate("cache", spec, field.NewPath("spec")).ToAggregate())
	// Output: spec.components[0].parameters[redis.appendonly]: Forbidden: the engine manages this setting
}
