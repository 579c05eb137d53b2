package patroni_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/plan"
)

// A stopped cluster has no pods and a free lock, but its history tells which member must start first.
func ExampleMembers() {
	state := []plan.Object{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "orders-config",
		Annotations: map[string]string{
			"initialize": "7723147100581900315",
			"history":    `[[1, 67109296, "no recovery target specified", "2026-05-04T07:57:27+00:00", "orders-2"]]`,
		},
	}}}
	member, timeline := patroni.Members(nil, state).LastPrimary("", 0)
	fmt.Println(member, "began timeline", timeline)
	// Output: orders-2 began timeline 2
}
