package patroni

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// What Patroni adds to the scope to name the objects that hold its state.
const (
	lockSuffix     = "-leader"
	configSuffix   = "-config"
	syncSuffix     = "-sync"
	failoverSuffix = "-failover"
)

// The annotations in which Patroni keeps its state.
const (
	leaderKey      = "leader"       // on the lock, on -sync and on -failover
	renewTimeKey   = "renewTime"    // on the lock alone
	positionKey    = "optime"       // on the lock
	failsafeKey    = "failsafe"     // on the lock
	configKey      = "config"       // on -config
	initializeKey  = "initialize"   // on -config
	historyKey     = "history"      // on -config
	syncStandbyKey = "sync_standby" // on -sync
	candidateKey   = "member"       // on -failover
	scheduledKey   = "scheduled_at" // on -failover
	statusKey      = "status"       // on each pod
)

// store is where one component's members keep their state: ConfigMaps, or Endpoints.
type store struct {
	site      ha.Site
	endpoints bool
}

func storeOf(site ha.Site, s settings) store { return store{site: site, endpoints: s.endpoints} }

func (s store) kind() string {
	if s.endpoints {
		return "Endpoints"
	}
	return "ConfigMap"
}

func (s store) resource() string {
	if s.endpoints {
		return "endpoints"
	}
	return "configmaps"
}

func (s store) name(suffix string) string {
	if s.endpoints && suffix == lockSuffix {
		// The lock is the main Service's Endpoints, so one write changes the primary and redirects
		// traffic.
		suffix = ""
	}
	return scopeOf(s.site) + suffix
}

func (s store) names() []string {
	return []string{s.name(lockSuffix), s.name(configSuffix), s.name(syncSuffix), s.name(failoverSuffix)}
}

func (s store) refs() []plan.Ref {
	var refs []plan.Ref
	for _, name := range s.names() {
		refs = append(refs, plan.Ref{APIVersion: "v1", Kind: s.kind(), Namespace: s.site.Namespace, Name: name})
	}
	if s.endpoints {
		refs = append(refs, plan.Ref{APIVersion: "v1", Kind: "Service", Namespace: s.site.Namespace, Name: s.name(configSuffix)})
	}
	return refs
}

// find returns the object with that suffix, or nil.
func (s store) find(state []plan.Object, suffix string) plan.Object {
	for _, o := range state {
		if o.GetName() == s.name(suffix) && !isService(o) {
			return o
		}
	}
	return nil
}

// newObject returns a new, empty object with that suffix.
func (s store) newObject(suffix string) plan.Object {
	kind := metav1.TypeMeta{APIVersion: "v1", Kind: s.kind()}
	if s.endpoints {
		return &corev1.Endpoints{TypeMeta: kind, ObjectMeta: s.meta(suffix)} //nolint:staticcheck // Patroni has no EndpointSlice mode.
	}
	return &corev1.ConfigMap{TypeMeta: kind, ObjectMeta: s.meta(suffix)}
}

// configService keeps the -config Endpoints alive: Kubernetes removes Endpoints that have no Service.
func (s store) configService() plan.Object {
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: s.meta(configSuffix),
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
}

func (s store) meta(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.site.Namespace, Name: s.name(suffix), Labels: s.labels()}
}

// labels returns those that a state object needs for Patroni to find it.
func (s store) labels() map[string]string {
	if s.site.Component.OwnTemplate {
		return templateLabels(s.site)
	}
	return scopeLabels(s.site.Names())
}

func isService(o plan.Object) bool {
	_, typed := o.(*corev1.Service)
	return typed || o.GetObjectKind().GroupVersionKind().Kind == "Service"
}
