package images_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/images"
)

func ExamplePolicy_Resolve() {
	p := images.Policy{
		Mirrors: []images.Mirror{{From: "docker.io", To: "registry.example.com/hub"}},
		Allow:   []string{"registry.example.com"},
	}
	fmt.Println(p.Resolve("busybox:1.35"))
	fmt.Println(p.Resolve("quay.io/minio/minio"))
	// Output:
	// registry.example.com/hub/library/busybox:1.35 <nil>
	//  quay.io/minio/minio is not on the allow-list ["registry.example.com"]
}

func ExampleRewrite() {
	p := images.Policy{Mirrors: []images.Mirror{{From: "*", To: "registry.example.com"}}, PullSecrets: []string{"mirror"}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{{Name: "helper", Image: "msoap/shell2http:1.16.0"}},
		Containers:     []corev1.Container{{Name: "minio", Image: "quay.io/minio/minio"}},
	}}

	mirrored, uses, err := images.Rewrite(p, pod)
	for _, use := range uses {
		fmt.Println(use.Path, use.Image)
	}
	fmt.Println(mirrored.Spec.ImagePullSecrets, err)
	// Output:
	// spec.initContainers[0].image registry.example.com/docker.io/msoap/shell2http:1.16.0
	// spec.containers[0].image registry.example.com/quay.io/minio/minio
	// [{mirror}] <nil>
}
