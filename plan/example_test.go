package plan_test

import (
	"encoding/json"
	"fmt"

	"github.com/ballast-k8s/ballast/plan"
)

func ExamplePlan_String() {
	fmt.Print(plan.Plan{
		Subject: "prod/shop",
		Phase:   plan.Stopping,
		Actions: []plan.Action{
			{
				Verb: plan.Update, Target: plan.Ref{Kind: "ConfigMap", Name: "shop-ballast"}, Risk: plan.Safe,
				Message: "record that shop-db-1 is the primary",
			},
			{
				Stage: 1, Verb: plan.Update, Target: plan.Ref{Kind: "StatefulSet", Name: "shop-db"}, Risk: plan.Disruptive,
				Message: "stop 2 replicas; the primary goes last",
			},
		},
	})
	// Output:
	// prod/shop: stopping
	//   1. update ConfigMap/shop-ballast   record that shop-db-1 is the primary
	//   2. update StatefulSet/shop-db      stop 2 replicas; the primary goes last (disruptive)
}

func ExamplePlan_MarshalJSON() {
	text, err := json.Marshal(plan.Plan{
		Subject: "prod/shop",
		Waits:   []plan.Wait{{Reason: plan.MemberStopping, Message: "shop-db-0 is stopping"}},
	})
	fmt.Println(string(text), err)
	// Output: {"subject":"prod/shop","waits":[{"reason":"MemberStopping","message":"shop-db-0 is stopping"}]} <nil>
}
