// Operator is a complete operator built on Ballast. It runs the components of every Cluster object,
// with the Patroni, PgBouncer, ZooKeeper, MinIO and Redis engines:
//
//	kubectl apply --server-side -k examples/operator/config/crd
//	go run ./examples/operator
//
// It finds its cluster through KUBECONFIG, or through its pod's service account.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/pgbouncer"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/admission"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

const streamListings = "KUBE_FEATURE_WatchListClient"

func main() {
	var s settings
	s.bind(flag.CommandLine)
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "operator: unexpected argument %q; see --help\n", flag.Arg(0))
		os.Exit(2)
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is nearly all cache, and a settled reconcile leaves little garbage
	}
	// Streamed listings lower the peak at a start. From client-go 0.35 on, they are the default.
	if _, set := os.LookupEnv(streamListings); !set {
		_ = os.Setenv(streamListings, "true") // the name is valid
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	if err := run(ctrl.SetupSignalHandler(), s); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", explain(err))
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	mgr, err := newManager(s)
	if err != nil {
		return err
	}
	planner := lifecycle.Planner{Engines: []ha.Engine{
		patroni.Engine(patroni.Options{}), zookeeper.Engine(zookeeper.Options{}), minio.Engine(minio.Options{}),
		redis.Engine(redis.Options{}),
		pgbouncer.Engine(pgbouncer.Options{}),
	}}
	options := reconciler.Options{Planner: planner, Namespaces: s.namespaces(), OmitClusterMetrics: !s.clusterMetrics}
	if s.sharded() {
		options.Manages = inCache(mgr.GetCache())
	}
	err = reconciler.For(mgr, desired, status, options)
	if err == nil && s.webhookCertDir != "" {
		err = admission.For(mgr, desired, status, planner)
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// desired maps the operator's own kind to Ballast's spec. A kind with fields of its own builds the spec here.
func desired(_ context.Context, c *v1alpha1.Cluster) (lifecycle.Desired, error) {
	return lifecycle.Desired{Spec: c.Spec}, nil
}

// status says where Ballast writes its conditions.
func status(c *v1alpha1.Cluster) *topology.Status { return &c.Status }
