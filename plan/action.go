package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is any Kubernetes object. Every controller-runtime client.Object is one.
type Object interface {
	metav1.Object
	runtime.Object
}

// Ref names an object. Without a Name, it stands for all of one cluster's objects of that kind.
type Ref struct {
	_ [0]struct{}

	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// GroupVersionKind returns the kind that r refers to.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// String returns Kind/name, as kubectl accepts it.
func (r Ref) String() string {
	if r.Name == "" {
		return r.Kind
	}
	return r.Kind + "/" + r.Name
}

// Action is one request to the API server or to an engine.
type Action struct {
	_ [0]func()

	// Stage orders the actions. Actions of the same stage may be applied in any order, or
	// concurrently.
	Stage int `json:"stage"`
	// Scope, if set, names a part of the cluster, such as a component. An action needs those of earlier
	// stages, except for those whose Scope is set and differs from its own. To ignore Scope is safe.
	Scope string `json:"-"`

	Verb    Verb   `json:"verb"`
	Target  Ref    `json:"target"`
	Risk    Risk   `json:"risk"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`

	// Preconditions identify the version of the target that the decision was based on. Send them with
	// a Delete or an Evict; Object and Patch already include them. If they fail, plan again.
	Preconditions Preconditions `json:"preconditions,omitzero"`

	// Object is the whole object to Create or Update.
	Object Object `json:"-"`
	// Generate lists the keys of a Secret to fill with random values, in a Create or a Fill.
	Generate []string `json:"generate,omitempty"`
	// Secret is the rest of what a Fill does.
	Secret *SecretEdit `json:"secret,omitempty"`
	// Patch is the JSON merge patch of a Patch.
	Patch []byte `json:"-"`
	// Orphan makes a Delete leave the target's dependents in place.
	Orphan bool `json:"orphan,omitempty"`
	// Call holds the arguments of a request to an engine.
	Call *Call `json:"call,omitempty"`
	// Holds lists the members of proxies that make their clients wait for as long as the Call takes.
	Holds []Call `json:"holds,omitempty"`
}

// Preconditions restrict an action to the object that was observed. An empty field is not checked.
type Preconditions struct {
	_ [0]struct{}

	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
}

// API returns the preconditions in the form that client-go takes.
func (p Preconditions) API() *metav1.Preconditions {
	var out metav1.Preconditions
	if p.UID != "" {
		out.UID = &p.UID
	}
	if p.ResourceVersion != "" {
		out.ResourceVersion = &p.ResourceVersion
	}
	return &out
}

// Call is a request to a component's engine about one member.
type Call struct {
	_ [0]struct{}

	Component string `json:"component"`
	Member    string `json:"member"`
	// Successor is the member that becomes primary in a Switchover.
	Successor string `json:"successor,omitempty"`
}

// Verb is what an action does. Later versions may add verbs; refuse one that you do not know.
type Verb string

// Requests to the API server.
const (
	Create Verb = "Create"
	Update Verb = "Update"
	Patch  Verb = "Patch"
	Delete Verb = "Delete"
	// Evict removes a pod through the Eviction API, which respects its PodDisruptionBudget.
	Evict Verb = "Evict"
	// Fill gives a Secret values that a plan must not hold. It creates Object if that is set, and
	// otherwise patches the target under its Preconditions.
	Fill Verb = "Fill"
)

// Requests to an engine.
const (
	// Switchover makes another member the primary.
	Switchover Verb = "Switchover"
	// Restart restarts a member's server inside its pod, if a changed setting requires it.
	Restart Verb = "Restart"
	// Admit registers a new member before it starts. Join makes it a full member after it has
	// started.
	Admit Verb = "Admit"
	Join  Verb = "Join"
	// Leave removes a member from the engine's membership list before it stops.
	Leave Verb = "Leave"
	// Reload has a member read its certificate again.
	Reload Verb = "Reload"
	// Rotate has a member accept the newest passwords.
	Rotate Verb = "Rotate"
)

// Risk is the harm that an action can do. Treat a value that you do not know as the worst.
type Risk string

// The risks, from least to worst.
const (
	// Safe actions interrupt nothing.
	Safe Risk = "Safe"
	// Disruptive actions take a member down or change the primary.
	Disruptive Risk = "Disruptive"
	// DestroysData actions cannot be undone.
	DestroysData Risk = "DestroysData"
)
