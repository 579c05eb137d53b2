package fleet

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/topology"
)

const (
	root = "../../.."
	// workers is the operator's default, both of clusters at once and of requests for one cluster.
	workers = 8
)

var etcd = flag.String("etcd", "/usr/bin/etcd", "the API server's etcd; before 3.4.31 and 3.5.13, it cannot stream a listing")

// Cluster is the example operator's kind.
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   topology.Spec   `json:"spec"`
	Status topology.Status `json:"status,omitzero"`
}

func (c *Cluster) DeepCopyObject() runtime.Object {
	return &Cluster{c.TypeMeta, *c.ObjectMeta.DeepCopy(), *c.Spec.DeepCopy(), *c.Status.DeepCopy()}
}

type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Cluster `json:"items"`
}

func (l *ClusterList) DeepCopyObject() runtime.Object {
	out := &ClusterList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*Cluster))
	}
	return out
}

// server is a new etcd and kube-apiserver, from the lab's binaries. Its methods end the test on an error.
type server struct {
	testing.TB
	client     client.WithWatch
	config     *rest.Config
	kubeconfig string
	stop       func()
	// pprof is where its operator serves profiles.
	pprof string
}

func newServer(t testing.TB) *server {
	t.Helper()
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{
		UseExistingCluster: new(false), CRDDirectoryPaths: []string{root + "/examples/operator/config/crd/ballast.dev_clusters.yaml"},
		ErrorIfCRDPathMissing: true, ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: 3 * time.Minute,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}
	tools := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/k8s-lab"), "tools", "bin")
	env.BinaryAssetsDirectory = tools
	t.Setenv("TEST_ASSET_ETCD", *etcd) // envtest overwrites a path that is set in its fields
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.0.0.0/16")
	env.ControlPlane.Etcd = &envtest.Etcd{}
	env.ControlPlane.Etcd.Configure().Set("quota-backend-bytes", fmt.Sprint(8<<30))

	s := &server{TB: t, pprof: *pprof, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	var err error
	if s.config, err = env.Start(); err != nil {
		t.Fatalf("starting the API server (has `lab install` run?): %v", err)
	}
	s.stop = func() { _ = env.Stop() } // it may have been stopped before
	t.Cleanup(s.stop)
	s.must(os.WriteFile(s.kubeconfig, env.KubeConfig, 0o600))

	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "ballast.dev", Version: "v1alpha1"}
	s.must(clientgoscheme.AddToScheme(scheme))
	scheme.AddKnownTypes(version, &Cluster{}, &ClusterList{})
	metav1.AddToGroupVersion(scheme, version)
	s.config.QPS, s.config.WarningHandler = -1, rest.NoWarnings{}
	s.client, err = client.NewWithWatch(s.config, client.Options{Scheme: scheme})
	s.must(err)

	s.each(nodes, func(ctx context.Context, i int) error {
		return s.client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(i)}})
	})
	return s
}

// nodes is how many there are. Cluster i has its pods on the nodes 3i to 3i+2, counted in a circle.
const nodes = 30

func nodeName(i int) string { return fmt.Sprint("node", i%nodes) }

func (s *server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// each calls do for 0 to n-1, as many at once as the operator would.
func (s *server) each(n int, do func(ctx context.Context, i int) error) {
	s.Helper()
	s.must(parallel(s.Context(), n, do))
}

func parallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (s *server) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}
