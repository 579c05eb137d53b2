package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

// settings are the operator's flags.
type settings struct {
	namespace      string
	selector       labels.Selector // nil for every Cluster
	healthAddress  string
	metricsAddress string
	pprofAddress   string
	leaderElect    bool
	leaseNamespace string
	clusterMetrics bool
	webhookCertDir string
	webhookPort    int
}

func (s *settings) bind(f *flag.FlagSet) {
	f.StringVar(&s.namespace, "namespace", "", "manage Clusters in this namespace only (default all)")
	f.Func("selector", `manage only the Clusters with these labels, such as "shard=a" or "!shard" (default all)`, func(text string) (err error) {
		s.selector, err = labels.Parse(text)
		return err
	})
	f.StringVar(&s.healthAddress, "health-probe-bind-address", ":8081", `serve /healthz and /readyz here; "0" turns them off`)
	f.StringVar(&s.metricsAddress, "metrics-bind-address", "0", `serve /metrics here, such as ":8080"; "0" turns it off`)
	f.BoolVar(&s.clusterMetrics, "cluster-metrics", true, "export the series that name a cluster, about ten for each")
	f.StringVar(&s.webhookCertDir, "webhook-cert-dir", "", "serve the validating webhook, with tls.crt and tls.key from this folder (default off)")
	f.IntVar(&s.webhookPort, "webhook-port", 9443, "serve the webhook on this port")
	f.StringVar(&s.pprofAddress, "pprof-bind-address", "0", `serve Go's profiles here, unauthenticated, such as "localhost:6060"; "0" turns them off`)
	f.BoolVar(&s.leaderElect, "leader-elect", false, "act only while holding a Lease, so that several copies can run")
	f.StringVar(&s.leaseNamespace, "leader-election-namespace", "",
		`keep the Lease here (default --namespace, else the pod's namespace, else "default")`)
}

// namespaces lists where the operator works; none means everywhere.
func (s *settings) namespaces() []string {
	if s.namespace == "" {
		return nil
	}
	return []string{s.namespace}
}

func (s *settings) sharded() bool { return s.selector != nil && !s.selector.Empty() }

// inCache reports whether a Cluster is among those that the selector lets into the manager's cache.
func inCache(clusters client.Reader) func(context.Context, types.NamespacedName) bool {
	return func(ctx context.Context, name types.NamespacedName) bool {
		return !apierrors.IsNotFound(clusters.Get(ctx, name, &v1alpha1.Cluster{}, client.UnsafeDisableDeepCopy))
	}
}

func (s *settings) managerOptions(inPod bool) ctrl.Options {
	o := ctrl.Options{
		HealthProbeBindAddress:        s.healthAddress,
		Metrics:                       metrics.Options{BindAddress: s.metricsAddress},
		PprofBindAddress:              s.pprofAddress,
		LeaderElection:                s.leaderElect,
		LeaderElectionID:              "ballast-operator",
		LeaderElectionNamespace:       cmp.Or(s.leaseNamespace, s.namespace),
		LeaderElectionReleaseOnCancel: true, // safe, as the process ends when the manager does
		Cache:                         cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
	}
	if s.webhookCertDir != "" {
		o.WebhookServer = webhook.NewServer(webhook.Options{CertDir: s.webhookCertDir, Port: s.webhookPort})
	}
	if o.LeaderElectionNamespace == "" && !inPod {
		o.LeaderElectionNamespace = metav1.NamespaceDefault
	}
	if s.namespace != "" {
		o.Cache.DefaultNamespaces = map[string]cache.Config{s.namespace: {}}
		o.LeaderElectionID += "-" + s.namespace // operators of different namespaces do not compete
	}
	if s.sharded() {
		// A Cluster of another shard is then not found, so the reconciler leaves it alone.
		o.Cache.ByObject = map[client.Object]cache.ByObject{&v1alpha1.Cluster{}: {Label: s.selector}}
		o.LeaderElectionID += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(s.selector.String())))
	}
	return o
}

// newManager builds an ordinary manager: nothing here is particular to Ballast.
func newManager(s settings) (ctrl.Manager, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("no cluster to connect to; set KUBECONFIG: %w", err)
	}
	o := s.managerOptions(os.Getenv("KUBERNETES_SERVICE_HOST") != "")
	o.Scheme = clientgoscheme.Scheme // it exists anyway, and a second one would cost memory
	if err := v1alpha1.AddToScheme(o.Scheme); err != nil {
		return nil, err
	}
	mgr, err := ctrl.NewManager(config, o)
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

// explain adds a remedy to the errors that are common on a first run.
func explain(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w\nIs another copy running? Give this one its own --health-probe-bind-address and "+
			`--metrics-bind-address ("0" turns either off), and give both --leader-elect or different --namespace or --selector flags`, err)
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%w\nInstall the Cluster kind: kubectl apply --server-side -k examples/operator/config/crd", err)
	default:
		return err
	}
}
