package executor_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

func ExampleExecutor_Apply() {
	p := plan.Plan{Actions: []plan.Action{
		{
			Verb:     plan.Create,
			Target:   plan.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "prod", Name: "login"},
			Object:   &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "login"}},
			Generate: []string{"password"},
		},
		{
			Stage:  1,
			Verb:   plan.Delete,
			Target: plan.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "prod", Name: "db-0"},
		},
	}}
	e := executor.Executor{Client: fake.NewClientBuilder().Build()}

	// The second time, the plan is out of date, and its second stage never begins.
	for range 2 {
		outcomes, err := e.Apply(context.Background(), p)
		for _, o := range outcomes {
			fmt.Println(o.Action.Verb, o.Action.Target, "applied:", o.Applied)
		}
		if executor.IsStale(err) {
			fmt.Println("plan again:", err)
		}
	}
	// Output:
	// Create Secret/login applied: true
	// Delete Pod/db-0 applied: true
	// Create Secret/login applied: false
	// Delete Pod/db-0 applied: false
	// plan again: create Secret/login: secrets "login" already exists
}
