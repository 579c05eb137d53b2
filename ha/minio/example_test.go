package minio_test

import (
	"fmt"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/topology"
)

// A component that has grown from 4 members to 12 runs two pools.
func ExampleEngine() {
	preset := minio.Engine(minio.Options{}).Preset(ha.Site{
		Cluster: "store", Component: topology.Component{Name: "s3", Replicas: new(int32(12))},
		Members: 12, Current: 12, Sizes: []int32{4, 12},
	})
	for _, pool := range preset.Template.Spec.Containers[0].Command[3:] {
		fmt.Println(pool)
	}
	fmt.Println("writes are safe with", preset.Quorum, "members up")
	// Output:
	// http://store-s3-{0...3}.store-s3-headless:9000/data/drive
	// http://store-s3-{4...11}.store-s3-headless:9000/data/drive
	// writes are safe with 11 members up
}
