package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/lifecycle"
)

const pollInterval = time.Second

// session is a connection to Kubernetes.
type session struct {
	client    client.Client
	namespace string
	planner   lifecycle.Planner
	logs      func(ctx context.Context, pod client.ObjectKey, o *corev1.PodLogOptions) ([]byte, error)
	now       func() time.Time
	// pause waits between two polls of a cluster.
	pause func(context.Context)
}

func connect(kubeconfig clientcmd.ClientConfig, planner lifecycle.Planner) (*session, error) {
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 100, 300 // one observation takes about twenty requests
	s := &session{planner: throughTunnels(planner, config), now: time.Now}
	if s.namespace, _, err = kubeconfig.Namespace(); err != nil {
		return nil, err
	}
	if s.client, err = client.New(config, client.Options{Scheme: manifest.Scheme}); err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	s.logs = func(ctx context.Context, pod client.ObjectKey, o *corev1.PodLogOptions) ([]byte, error) {
		result := core.Pods(pod.Namespace).GetLogs(pod.Name, o).Do(ctx)
		text, _ := result.Raw()
		return text, result.Error() // unlike Raw's, this error has the server's message
	}
	s.pause = func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	return s, nil
}

// clusters lists the Clusters in a namespace, or in all namespaces if it is empty.
func (s *session) clusters(ctx context.Context, namespace string) ([]v1alpha1.Cluster, error) {
	var list v1alpha1.ClusterList
	err := s.client.List(ctx, &list, client.InNamespace(namespace))
	slices.SortFunc(list.Items, func(a, b v1alpha1.Cluster) int { return strings.Compare(subject(&a), subject(&b)) })
	return list.Items, err
}

func namesOf(clusters []v1alpha1.Cluster) []string {
	return lo.Map(clusters, func(c v1alpha1.Cluster, _ int) string { return c.Name })
}

// cluster reads a Cluster by its plain name, or by the name that `kubectl get -o name` prints.
func (s *session) cluster(ctx context.Context, name string) (*v1alpha1.Cluster, error) {
	if kind, rest, ok := strings.Cut(name, "/"); ok && slices.Contains([]string{"cluster", "clusters"}, strings.TrimSuffix(strings.ToLower(kind), ".ballast.dev")) {
		name = rest
	}
	if name == "" || strings.Contains(name, "/") {
		return nil, exitf(exitUsage, "%q is not a valid cluster name; give the namespace with -n", name)
	}
	var c v1alpha1.Cluster
	err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, &c)
	if isAbsent(err, name) {
		others, _ := s.clusters(ctx, s.namespace) // only for the hint
		return nil, fmt.Errorf("there is no cluster %q in namespace %s%s", name, s.namespace, didYouMean(name, namesOf(others)))
	}
	return &c, err
}

// isAbsent reports whether err says that the named object does not exist, as opposed to a 404 for
// the whole kind.
func isAbsent(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(status) && lo.FromPtr(status.Status().Details).Name == name
}

// namedOrOnly returns the named Cluster, or the namespace's only one if no name is given. Only
// read-only commands use it.
func (s *session) namedOrOnly(ctx context.Context, args []string) (*v1alpha1.Cluster, error) {
	if len(args) > 0 {
		return s.cluster(ctx, args[0])
	}
	switch all, err := s.clusters(ctx, s.namespace); {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, fmt.Errorf("there is no cluster in namespace %s", s.namespace)
	case len(all) > 1:
		return nil, exitf(exitUsage, "name one of the clusters: %s", strings.Join(namesOf(all), ", "))
	default:
		return &all[0], nil
	}
}

func subject(c *v1alpha1.Cluster) string { return c.Namespace + "/" + c.Name }

// commandFor returns a command line of this plugin for the user to paste.
func commandFor(c *v1alpha1.Cluster, verb string) string {
	return fmt.Sprintf("`kubectl ballast %s -n %s %s`", verb, c.Namespace, c.Name)
}
