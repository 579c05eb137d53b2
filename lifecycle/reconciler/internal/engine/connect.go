package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Connector makes clients for the components of any cluster.
type Connector struct {
	// Planner knows the engines.
	Planner lifecycle.Planner
	Dial    ha.DialFunc
	// Live reads the Secrets that were not observed.
	Live client.Reader
}

// Connect returns a client for one component of a cluster. It makes no request, and does not keep
// the map of observed objects.
func (c Connector) Connect(cluster types.NamespacedName, spec topology.Spec, component string, observed map[plan.Ref]plan.Object) Client {
	conn := ha.Conn{Site: ha.Site{Namespace: cluster.Namespace, Cluster: cluster.Name, LabelDomain: c.Planner.Domain}, Dial: c.Dial}
	for _, candidate := range spec.Components {
		if candidate.Name == component {
			conn.Site.Component, conn.Site.Members = candidate, candidate.Size()
		}
	}

	known := secrets{live: c.Live, namespace: cluster.Namespace, observed: map[string]*corev1.Secret{}}
	workload := conn.Site.Names().Workload()
	for _, object := range observed {
		switch object := object.(type) {
		case *corev1.Secret:
			known.observed[object.Name] = object
		case *corev1.Pod:
			if prefix, ordinal, ok := topology.Ordinal(object.Name); ok && prefix == workload {
				conn.Pods = append(conn.Pods, object)
				conn.Site.Members = max(conn.Site.Members, ordinal+1) // a scale-in has more pods than the spec
			}
		}
	}
	slices.SortFunc(conn.Pods, func(a, b *corev1.Pod) int { return cmp.Compare(ha.MemberOf(a).Ordinal, ha.MemberOf(b).Ordinal) })
	conn.Secret = known.value
	var rotation string
	conn.Rotation, rotation = render.Rotation(conn.Site, func(name string) *corev1.Secret { return known.observed[name] })

	engine, _ := c.Planner.Engine(conn.Site.Component.Engine) // an unknown engine has no functions, and each call says so
	return Client{engine: engine, conn: conn, rotation: rotation}
}

// secrets reads the Secrets of one namespace. Only one that was not observed costs a request.
type secrets struct {
	live      client.Reader
	namespace string
	observed  map[string]*corev1.Secret
}

func (s secrets) value(ctx context.Context, name, key string) (string, error) {
	secret := s.observed[name]
	if secret == nil {
		secret = &corev1.Secret{}
		if err := s.live.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, secret); err != nil {
			return "", err
		}
	}
	value, ok := secret.Data[key]
	if !ok {
		return "", fmt.Errorf("the Secret %s has no key %s", name, key)
	}
	return string(value), nil
}
