package render_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func parse[T any](t *testing.T, text string) (out T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func expect[T any](t *testing.T, got T, want string) {
	t.Helper()
	if diff := cmp.Diff(parse[T](t, want), got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// generic returns the component db of the cluster shop, with these fields and no preset.
func generic(t *testing.T, fields string) render.Input {
	t.Helper()
	component := parse[topology.Component](t, "{name: db, "+fields+"}")
	return render.Input{Site: ha.Site{Namespace: "prod", Cluster: "shop", Component: component}, Owner: "owner", Path: field.NewPath("db")}
}

// withEngine is the same under a primary-replica engine's preset.
func withEngine(t *testing.T, fields string) render.Input {
	t.Helper()
	in := generic(t, fields)
	in.Preset = ha.Preset{
		Template: parse[corev1.PodTemplateSpec](t, `spec: {containers: [{name: db, image: "db:1", args: [serve], env: [{name: A, value: "1"}, {name: B, value: $(A)}]}]}`),
		Ports:    []topology.Port{{Name: "sql", Port: 5432}}, DataPath: "/var/db",
		Objects:  []plan.Object{&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "shop-db"}}},
		Username: "admin", InternalKeys: []string{"replication"},
		Roles: ha.RoleLabel{Key: "role", Primary: "leader", Replica: "follower"},
	}
	return in
}

func rendered(t *testing.T, in render.Input) render.Component {
	t.Helper()
	c, errs := render.Render(in)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	return c
}

func TestEveryObjectIsLabelledAndStamped(t *testing.T) {
	in := withEngine(t, "")
	in.Extra = []plan.Object{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "extra"}}}
	c := rendered(t, in)
	var names []string
	for _, o := range append(c.Objects, c.Secrets[0].Object, c.Secrets[1].Object, c.Budget(1, false), c.StatefulSet()) {
		names = append(names, objects.RefOf(o).String())
		if o.GetNamespace() != "prod" || !objects.Stamped(o) || objects.OwnerOf(o) != "owner" || len(o.GetOwnerReferences()) > 0 {
			t.Errorf("%s: %+v", objects.RefOf(o), o)
		}
		expect(t, o.GetLabels(), `{ballast.dev/cluster: shop, ballast.dev/component: db}`)
	}
	expect(t, names, `[Service/shop-db, Service/shop-db-replicas, Service/shop-db-headless, ServiceAccount/shop-db, ConfigMap/extra,
		Secret/shop-db-credentials, Secret/shop-db-internal, PodDisruptionBudget/shop-db, StatefulSet/shop-db]`)
}

func TestRenderLeavesItsInputAlone(t *testing.T) {
	const fields = `env: [{name: A, value: "2"}], ports: [{name: web, port: 80}], files: [{path: /b}, {path: /a}], template: {metadata: {labels: {a: b}}}`
	in := withEngine(t, fields)
	if rendered(t, in); !reflect.DeepEqual(in, withEngine(t, fields)) {
		t.Errorf("the input is now %+v", in)
	}
}

func TestServices(t *testing.T) {
	selectors := func(in render.Input) map[string]string {
		roles := map[string]string{}
		for _, o := range rendered(t, in).Objects {
			if s, ok := o.(*corev1.Service); ok {
				if roles[s.Name] = "all " + s.Spec.Selector["role"]; s.Spec.Selector == nil {
					roles[s.Name] = "none"
				}
				if headless := s.Name == "shop-db-headless"; headless != (s.Spec.ClusterIP == "None") || headless != s.Spec.PublishNotReadyAddresses {
					t.Errorf("%s: %+v", s.Name, s.Spec)
				}
			}
		}
		return roles
	}
	expect(t, selectors(generic(t, "image: a")), `{shop-db-headless: "all "}`)
	expect(t, selectors(generic(t, "image: a, ports: [{name: web, port: 80}]")), `{shop-db: "all ", shop-db-headless: "all "}`)
	in := withEngine(t, "")
	expect(t, selectors(in), `{shop-db: all leader, shop-db-replicas: all follower, shop-db-headless: "all "}`)
	in.Preset.OwnEndpoints = true
	expect(t, selectors(in), `{shop-db: none, shop-db-replicas: all follower, shop-db-headless: "all "}`)
}

func TestSecretsHoldNoPassword(t *testing.T) {
	secrets := rendered(t, withEngine(t, "")).Secrets
	expect(t, secrets[0].Object.Data, `{username: YWRtaW4=}`)
	expect(t, [][]string{secrets[0].Generate, secrets[1].Generate}, `[[password], [replication]]`)
	if own := rendered(t, withEngine(t, "credentialsSecret: mine")).Secrets; len(own) != 1 || own[0].Object.Name != "shop-db-internal" {
		t.Errorf("beside the user's own credentials: %+v", own)
	}
}

func TestTheWorkloadLeavesEveryDisruptionToThePlanner(t *testing.T) {
	c := rendered(t, withEngine(t, "replicas: 3, storage: 1Gi, volumes: [{name: wal, size: 2Gi, storageClassName: fast}]"))
	set := c.StatefulSet().Spec
	set.Template = corev1.PodTemplateSpec{}
	expect(t, set, `{serviceName: shop-db-headless, selector: {matchLabels: {ballast.dev/cluster: shop, ballast.dev/component: db}},
		podManagementPolicy: Parallel, updateStrategy: {type: OnDelete}, persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}}`)
	expect(t, c.Budget(2, false).Spec, `{minAvailable: 2, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {ballast.dev/cluster: shop, ballast.dev/component: db}}}`)

	claims := c.ClaimTemplates("id")
	expect(t, []string{claims[0].Name, claims[1].Name, claims[1].Annotations[objects.Data]}, `[data, wal, id]`)
	expect(t, claims[1].Spec, `{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 2Gi}}}`)
}

func TestTheMarkerIsOwned(t *testing.T) {
	marker := render.Marker("prod", new(parse[metav1.PartialObjectMetadata](t, `{apiVersion: example.com/v1, kind: Database, metadata: {namespace: prod, name: shop, uid: owner}}`)), "", topology.Metadata{})
	expect(t, []string{marker.Namespace, marker.Name}, `[prod, shop-ballast-marker]`)
	expect(t, marker.OwnerReferences, `[{apiVersion: example.com/v1, kind: Database, name: shop, uid: owner}]`)
}

func TestAddedObjectsAreChecked(t *testing.T) {
	in := generic(t, "image: a")
	in.Extra = []plan.Object{nil, &corev1.LimitRange{}, &corev1.ConfigMap{}, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "a"}}}
	c, errs := render.Render(in)
	if len(errs) != len(in.Extra) || slices.ContainsFunc(c.Objects, func(o plan.Object) bool { return objects.KindOf(o) != objects.Service }) {
		t.Errorf("got %v, with the errors %v", c.Objects, errs)
	}
}
