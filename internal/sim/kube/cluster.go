// Package kube simulates the parts of Kubernetes that act on the API server's objects: the
// controllers, the scheduler, and a kubelet for each node.
//
// It is a discrete-event simulation. [Cluster.Run] runs the controllers in a fixed order until none
// has anything left to do at the current instant. A controller that is waiting for a later time
// sets an alarm, and the caller advances the clock to it with [Cluster.Jump]. Nothing happens
// between those calls, so runs are repeatable and long timeouts cost no real time.
//
// Callers must hold the server's lock.
package kube

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// Software is what runs in the pods. It is notified of every pod, and ignores those that it does
// not run in.
type Software interface {
	// Start is called when a pod's containers start, and Stop when they end: cleanly after a
	// deletion with a grace period, or at once.
	Start(pod *corev1.Pod)
	Stop(pod *corev1.Pod, clean bool)
	// Ready answers the readiness probe of a started pod.
	Ready(pod *corev1.Pod) bool
	// Sync lets the software act. It is called after every change, and whenever time has passed.
	Sync()
}

// Cluster is the control plane and the nodes around one server.
type Cluster struct {
	API *apiserver.Server
	// Software is empty where containers just run and are ready.
	Software []Software
	// Work, if set, does the work of a pod that runs to its end, and returns its exit code and its termination message.
	Work func(*corev1.Pod) (int32, string)
	// Faults may be changed between runs, followed by a call to [Cluster.Poke].
	Faults Faults

	controllers []controller
	seen        int
	alarms      []time.Time
	revisions   map[types.UID]revision
	templates   map[string]*corev1.PodTemplateSpec // by revision
	jobFailures map[types.UID]time.Time            // when each Job last lost a pod
	sandboxes   []*sandbox
	down        map[string]time.Time
}

// A controller looks at all of its objects whenever one of the kinds that it watches has changed.
// It keeps no queue and sets its alarms afresh each time, so it cannot miss anything.
type controller struct {
	sync func()
	// watches is nil for all kinds.
	watches []*apiserver.Kind
	dirty   bool
}

// New returns a cluster with ready nodes of these names, and the namespace "default".
func New(api *apiserver.Server, nodes ...string) *Cluster {
	c := &Cluster{
		API: api, Faults: noFaults(), down: map[string]time.Time{},
		revisions: map[types.UID]revision{}, templates: map[string]*corev1.PodTemplateSpec{}, jobFailures: map[types.UID]time.Time{},
	}
	watch := func(sync func(), kinds ...*apiserver.Kind) {
		c.controllers = append(c.controllers, controller{sync: sync, watches: kinds})
	}
	watch(c.syncNamespaces)
	watch(c.collectGarbage)
	watch(c.syncNodes, apiserver.Nodes, apiserver.Pods)
	watch(c.syncStatefulSets, apiserver.StatefulSets, apiserver.Pods, apiserver.Claims, apiserver.Revisions, apiserver.ServiceAccounts)
	watch(c.syncDeployments, apiserver.Deployments)
	watch(c.syncJobs, apiserver.Jobs, apiserver.Pods, apiserver.ServiceAccounts)
	watch(c.syncPVCs, apiserver.Claims, apiserver.Pods)
	watch(c.schedule, apiserver.Pods, apiserver.Claims, apiserver.Nodes)
	watch(c.syncSoftware)
	watch(c.syncKubelets, apiserver.Pods, apiserver.Secrets, apiserver.ConfigMaps)
	watch(c.syncPDBs, apiserver.Budgets, apiserver.Pods, apiserver.StatefulSets)

	c.create(apiserver.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}})
	for _, name := range nodes {
		c.create(apiserver.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}})
	}
	return c
}

// ErrRestless means that the controllers never settled, because they kept undoing each other's
// work.
var ErrRestless = errors.New("the simulated controllers did not come to rest")

// Run lets everything act until nothing is left to do at this instant.
func (c *Cluster) Run() error {
	for range 1000 {
		idle := true
		for i := range c.controllers {
			c.notify()
			if ctl := &c.controllers[i]; ctl.dirty {
				ctl.dirty, idle = false, false
				ctl.sync()
			}
		}
		if idle {
			return nil
		}
	}
	return ErrRestless
}

func (c *Cluster) notify() {
	log := c.API.Log()
	for _, e := range log[c.seen:] {
		if e.New == nil && e.Kind == apiserver.Services {
			// The Endpoints controller does this even for a Service without a selector.
			_ = c.API.Delete(apiserver.Endpoints, e.Old.GetNamespace(), e.Old.GetName(), metav1.DeleteOptions{}) // most have none
		}
		for i := range c.controllers {
			ctl := &c.controllers[i]
			ctl.dirty = ctl.dirty || ctl.watches == nil || slices.Contains(ctl.watches, e.Kind)
		}
	}
	c.seen = len(log)
}

// Poke makes every controller run again. Call it after a change that the server did not see.
func (c *Cluster) Poke() {
	for i := range c.controllers {
		c.controllers[i].dirty = true
	}
}

// Due reports whether the clock has reached t. If it has not, Due sets an alarm for t.
func (c *Cluster) Due(t time.Time) bool {
	if !t.After(c.API.Now) {
		return true
	}
	if i, found := slices.BinarySearchFunc(c.alarms, t, time.Time.Compare); !found {
		c.alarms = slices.Insert(c.alarms, i, t)
	}
	return false
}

func (c *Cluster) pastDeadline(start *metav1.Time, limit *int64) bool {
	return start != nil && limit != nil && c.Due(start.Add(seconds(*limit)))
}

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

// NextAlarm returns the next time at which something may happen by itself.
func (c *Cluster) NextAlarm() (time.Time, bool) {
	if len(c.alarms) == 0 {
		return time.Time{}, false
	}
	return c.alarms[0], true
}

// Jump sets the clock to t, which must not be after the next alarm.
func (c *Cluster) Jump(t time.Time) {
	c.API.Now, c.alarms = t, c.alarms[:0]
	c.Poke()
}

func (c *Cluster) syncSoftware() {
	for _, s := range c.Software {
		s.Sync()
	}
}

func (c *Cluster) now() metav1.Time { return metav1.NewTime(c.API.Now) }

// create creates an object and reports whether the server accepted it. Controllers retry after the
// next change.
func (c *Cluster) create(k *apiserver.Kind, obj client.Object) bool {
	_, err := c.API.Create(k, obj, apiserver.WriteOptions{})
	return err == nil
}

// remove deletes an object. That fails only if it is gone already.
func (c *Cluster) remove(k *apiserver.Kind, obj client.Object, o metav1.DeleteOptions) {
	_ = c.API.Delete(k, obj.GetNamespace(), obj.GetName(), o)
}

var (
	gracefully = metav1.DeleteOptions{}
	atOnce     = metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
)

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(x T) bool { return x == item })
}
