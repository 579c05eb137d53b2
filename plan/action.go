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

	// Stage orders the actions. Those of one stage may be applied in any order, or at once.
	Stage   int    `json:"stage"`
	Verb    Verb   `json:"verb"`
	Target  Ref    `json:"target"`
	Risk    Risk   `json:"risk"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`

	// Preconditions are what the decision took for granted about the target. Send them with a
	// Delete or an Evict; Object and Patch hold them already. If they fail, plan again.
	Preconditions Preconditions `json:"preconditions,omitzero"`

	// Object is the whole object to Create or Update.
	Object Object `json:"-"`
	// Generate lists the keys of a Secret to fill with random values before creating it.
	Generate []string `json:"generate,omitempty"`
	// Patch is the JSON merge patch of a Patch.
	Patch []byte `json:"-"`
	// Orphan makes a Delete leave the target's dependents in place.
	Orphan bool `json:"orphan,omitempty"`
	// Call holds the arguments of a request to an engine.
	Call *Call `json:"call,omitempty"`
}

// Preconditions pin an action to the object that was observed. An empty field pins nothing.
type Preconditions struct {
	_ [0]struct{}

	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
}

// API returns the preconditions as client-go takes them.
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
	// Successor is the member that a Switchover hands the lead to.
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
	// Evict removes a pod through the Eviction API, which obeys its budget.
	Evict Verb = "Evict"
)

// Requests to an engine.
const (
	// Switchover moves the lead from one member to another.
	Switchover Verb = "Switchover"
	// Restart restarts a member's server inside its pod, if its settings call for that.
	Restart Verb = "Restart"
	// Admit announces a new member before it starts, and Join makes it a full one after.
	Admit Verb = "Admit"
	Join  Verb = "Join"
	// Leave takes a member off the roster before it stops.
	Leave Verb = "Leave"
)

// Risk is what an action can cost. Treat a value that you do not know as the worst.
type Risk string

// The risks, from least to worst.
const (
	// Safe actions interrupt nothing.
	Safe Risk = "Safe"
	// Disruptive actions take a member down or move the lead.
	Disruptive Risk = "Disruptive"
	// DestroysData actions cannot be undone.
	DestroysData Risk = "DestroysData"
)
