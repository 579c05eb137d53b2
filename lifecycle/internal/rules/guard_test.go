package rules

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestGuard(t *testing.T) {
	unmanaged := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "shop-db"}}
	otherData := func(o plan.Object) { objects.Annotate(o, objects.Data, "other") }
	restartOn := func(c *topology.Component) { c.RestartOn = []topology.Source{{Kind: "Secret", Name: "tls"}} }
	ownSecret := func(c *topology.Component) { c.CredentialsSecret = "mine" }
	replaced := func(e *record.Component) { e.PVCUIDs = map[string]types.UID{"data-shop-db-0": "earlier"} }
	ruletest.Run(t, Guard, []ruletest.Case{
		{
			Name:  "a settled component passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "a new component may generate its passwords",
			Given: ruletest.New(),
			Want:  "passed",
		},
		{
			Name:  "an unmanaged object has one of its names",
			Given: ruletest.Healthy().Add(unmanaged),
			Want:  "exclusive; blocked NameTaken Service/shop-db; recheck 30s",
		},
		{
			Name:  "a PVC is of other data",
			Given: ruletest.Healthy().Edit(objects.Claim, "data-shop-db-1", otherData),
			Want:  "exclusive; blocked DataMismatch PersistentVolumeClaim/data-shop-db-1; recheck 30s",
		},
		{
			Name:  "the passwords of existing data are gone",
			Given: ruletest.Healthy().Remove(objects.Secret, "shop-db-credentials"),
			Want:  "exclusive; blocked CredentialsMissing Secret/shop-db-credentials; need Live Secret/shop-db-credentials; recheck 30s",
		},
		{
			Name:  "the user's Secret is read before a start",
			Given: ruletest.New().DB(ownSecret),
			Want:  "exclusive; blocked CredentialsMissing Secret/mine; need Live Secret/mine; recheck 30s",
		},
		{
			Name:  "a restartOn object is missing",
			Given: ruletest.Healthy().DB(restartOn),
			Want:  "exclusive; blocked SourceMissing Secret/tls; need Live Secret/tls; recheck 30s",
		},
		{
			Name:  "every recorded PVC has been replaced",
			Given: ruletest.Healthy().Entry(replaced),
			Want:  "exclusive; blocked DataMissing StatefulSet/shop-db; recheck 30s",
		},
		{
			Name:  "the engine's state is of other data",
			Given: ruletest.Healthy().Group(func(g *ha.Group) { g.DataID = "other" }),
			Want:  "exclusive; blocked DataMismatch StatefulSet/shop-db; recheck 30s",
		},
	})
}
