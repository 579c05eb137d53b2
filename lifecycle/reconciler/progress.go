package reconciler

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

// progress tracks how far each watch has come. One watch delivers its changes in order.
type progress struct {
	// perNamespace says that a kind has a watch in each of several namespaces.
	perNamespace bool

	lock   sync.Mutex
	newest map[plan.Ref]string
}

func (p *progress) watchOf(kind plan.Ref, namespace string) plan.Ref {
	if kind.Namespace, kind.Name = "", ""; p.perNamespace {
		kind.Namespace = namespace
	}
	return kind
}

func (p *progress) saw(kind plan.Ref, o client.Object) {
	watch := p.watchOf(kind, o.GetNamespace())
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.newest == nil {
		p.newest = map[plan.Ref]string{}
	}
	if !older(o.GetResourceVersion(), p.newest[watch]) {
		p.newest[watch] = o.GetResourceVersion()
	}
}

func (p *progress) behind(ref plan.Ref, version string) bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	newest, seen := p.newest[p.watchOf(ref, ref.Namespace)]
	return !seen || older(newest, version)
}
