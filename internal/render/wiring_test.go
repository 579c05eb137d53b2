package render_test

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

func TestDependenciesReachVariablesAndFiles(t *testing.T) {
	in := generic(t, `image: a, files: [{path: /f, content: "$(BALLAST_ZK_ADDRESS) $$(BALLAST_X) $(HOME)"}]`)
	in.Dependencies = []render.Dependency{{Name: "zk", Members: 2, Ports: []topology.Port{{Name: "client", Port: 2181}}}, {Name: "object-store", External: "s3.example.com:443"}}
	c := rendered(t, in)
	vars := c.Wiring("shop-db-1").Data
	expect(t, []string{vars["BALLAST_ZK_REPLICAS"], vars["BALLAST_ZK_PORT_CLIENT"], vars["BALLAST_OBJECT_STORE_HOST"], vars["BALLAST_OBJECT_STORE_PORT"], vars["BALLAST_PRIMARY"]},
		`["2", "2181", s3.example.com, "443", shop-db-1]`)
	expect(t, slices.Collect(maps.Values(c.Objects[len(c.Objects)-1].(*corev1.ConfigMap).Data)), `["shop-zk.prod.svc:2181 $(BALLAST_X) $(HOME)"]`)

	in.Dependencies[0].Members = 3
	scaled := rendered(t, in)
	in.Dependencies[1].External = "moved.example.com:443"
	if moved := rendered(t, in); scaled.Revision != c.Revision || moved.Revision == c.Revision {
		t.Errorf("the revision is %s, after a dependency has grown %s, and after one has moved %s", c.Revision, scaled.Revision, moved.Revision)
	}
	in.Dependencies = nil
	if _, errs := render.Render(in); len(errs) != 1 || errs[0].Field != "db.files[0].content" {
		t.Errorf("a reference to no variable: %v", errs)
	}
}

func TestFurtherServices(t *testing.T) {
	in := withEngine(t, `ports: [{name: web, port: 80}], services: [{name: read, to: Replicas, ports: [web], type: NodePort}, {name: each, to: Each}]`)
	in.Site.Members = 2
	specs := map[string]corev1.ServiceSpec{}
	for _, o := range rendered(t, in).Objects {
		if s, ok := o.(*corev1.Service); ok {
			specs[s.Name] = s.Spec
		}
	}
	expect(t, specs["shop-db-read"], `{type: NodePort, ports: [{name: web, port: 80, targetPort: 80, protocol: TCP}], selector: {ballast.dev/cluster: shop, ballast.dev/component: db, role: follower}}`)
	expect(t, specs["shop-db-each-1"].Selector, `{ballast.dev/cluster: shop, ballast.dev/component: db, statefulset.kubernetes.io/pod-name: shop-db-1}`)

	_, errs := render.Render(generic(t, `image: a, services: [{name: s, to: Primary, ports: [web]}]`))
	var fields []string
	for _, err := range errs {
		fields = append(fields, err.Field)
	}
	expect(t, fields, `["db.services[0].to", db.ports, "db.services[0].ports[0]"]`)
}
