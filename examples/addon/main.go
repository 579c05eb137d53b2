// Addon is a kubebuilder-style controller for etcd, with a kind, a status and an engine of its own:
//
//	kubectl apply --server-side -f examples/addon/config/addons.example.com_etcds.yaml
//	go run ./examples/addon                            # needs KUBECONFIG, and a route to the pods
//	kubectl apply -f examples/addon/config/sample.yaml
//	kubectl scale etcd/kv --replicas=5
//
// controller.go is the wiring, policy.go an object that the addon adds, and internal/etcd the engine.
// shared.go adds a second, cluster-scoped kind, with names and a label domain of its own.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/ballast-k8s/ballast/examples/addon/internal/etcd"
	"github.com/ballast-k8s/ballast/examples/addon/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
)

func main() {
	namespace := flag.String("namespace", "default", "manage the Etcds in this namespace")
	home := flag.String("home", "etcd-system", "the namespace in which this controller runs; the members accept calls from there")
	shared := flag.Bool("shared", false, "manage the cluster-scoped SharedEtcds too, whose members run in that namespace")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(*namespace, *home, *shared); err != nil {
		fmt.Fprintln(os.Stderr, "addon:", err)
		os.Exit(1)
	}
}

func run(namespace, home string, shared bool) error {
	config, err := ctrl.GetConfig()
	if err = errors.Join(err, v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metrics.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	recorder, err := reconciler.NewRecorder(mgr, "etcd-addon")
	if err != nil {
		return err
	}
	ballast, err := reconciler.New(mgr.GetClient(), reconciler.Options{
		Planner:    lifecycle.Planner{Engines: []ha.Engine{etcd.Engine()}},
		LiveReader: mgr.GetAPIReader(), Recorder: recorder, Namespaces: []string{namespace},
	})
	if err != nil {
		return err
	}
	if err := (&EtcdReconciler{Client: mgr.GetClient(), Ballast: ballast, Home: home}).SetupWithManager(mgr); err != nil {
		return err
	}
	if shared {
		if err := addSharedEtcds(mgr, namespace, home); err != nil {
			return err
		}
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
