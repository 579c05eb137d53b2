// Package record holds the facts about a cluster that must outlive a crash, and their stored form.
// docs/architecture.md describes the format. Add fields with a safe zero value, and omit that from
// the JSON; for anything else, raise version and migrate in Decode. The JSON keys are frozen, and the Go names are not.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	strictjson "sigs.k8s.io/json"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	version    = 2
	versionKey = "version"
	recordKey  = "record.json"
)

// Name returns the name of a cluster's record. Clusters of one name in different domains have one each.
func Name(cluster string, domain topology.Domain) string {
	if domain == "" {
		return cluster + "-ballast"
	}
	return cluster + "." + string(domain)
}

// Record is what is known about one cluster. It holds facts, not a program counter.
type Record struct {
	// Sequence rises with every write. The API server lets a write that changes nothing pass its
	// resourceVersion guard twice, and then two operators would both take the step.
	Sequence int64 `json:"sequence"`
	// OwnerKind tells apart owners that share a name. It is Kind.group.
	OwnerKind string    `json:"ownerKind"`
	OwnerUID  types.UID `json:"ownerUID"`
	// OwnerNamespace is set if the owner is in another namespace than the record.
	OwnerNamespace string `json:"ownerNamespace,omitempty"`
	// Termination is the last valid policy, for a deletion that finds the spec broken.
	Termination topology.TerminationPolicy `json:"termination,omitempty"`
	// Kinds are those that were written beyond the usual ones. A teardown lists them too.
	Kinds []objects.Kind `json:"kinds,omitempty"`
	// Requests are the last ones that were answered, oldest first.
	Requests   []Request            `json:"requests,omitempty"`
	Components map[string]Component `json:"components,omitempty"`
}

// Request is a person's request that has had its one answer.
type Request struct {
	// Digest is of the annotation's key and value.
	Digest string `json:"digest"`
	// Refusal says why it was not carried out. It is not tried again when things change.
	Refusal string `json:"refusal,omitempty"`
	// Risky requests are remembered after their annotation has gone.
	Risky bool `json:"risky,omitempty"`
}

// Component is what is known about one component.
type Component struct {
	Engine  string   `json:"engine,omitempty"`
	Volumes []string `json:"volumes,omitempty"`
	// Names and OwnTemplate are the spec's.
	Names       topology.ObjectNames `json:"names,omitzero"`
	OwnTemplate bool                 `json:"ownTemplate,omitempty"`
	Adoption    Adoption             `json:"adoption,omitzero"`
	// RecommendedLabels says that the objects carry app.kubernetes.io labels. An earlier release's get none unasked,
	// as a NetworkPolicy may select by them.
	RecommendedLabels bool `json:"recommendedLabels,omitempty"`
	// Ordered says that the primary starts first and stops last.
	Ordered bool  `json:"ordered,omitempty"`
	Roles   Roles `json:"roles,omitzero"`
	// Outlives names the components that must be down before this one stops.
	Outlives []string `json:"outlives,omitempty"`
	// State lists the engine's ownerless objects, as kind and name.
	State []Object `json:"state,omitempty"`

	// DataID is Ballast's name for the data, and is stamped on its PVCs. EngineID is the engine's.
	DataID   string `json:"dataID"`
	EngineID string `json:"engineID,omitempty"`
	// Initialized is set once the component has held data. From then on nothing is generated for it.
	Initialized bool `json:"initialized,omitempty"`
	// Discard is set from a request to reinitialize until the old data is gone.
	Discard bool `json:"discard,omitempty"`
	// Kept is set once the component has left the spec and its data was kept. A later change of
	// policy does not reach back to it.
	Kept bool `json:"kept,omitempty"`

	Memo Memo `json:"memo"`
	// Retired is one more than the highest ordinal that was ever scaled away.
	Retired int32 `json:"retired,omitempty"`
	// Sizes are the earlier numbers of members, of a component that is updated together.
	Sizes []int32 `json:"sizes,omitempty"`
	// Joining and Leaving name the member that is on its way in or out.
	Joining string `json:"joining,omitempty"`
	Leaving string `json:"leaving,omitempty"`
	// PVCUIDs are those of the PVCs that held the data, by name, where no engine can tell an empty
	// volume from a full one.
	PVCUIDs map[string]types.UID `json:"witnesses,omitempty"`
	// Step is the last disruptive step.
	Step Step `json:"step,omitzero"`

	// LastGood is the last known good revision.
	LastGood string `json:"proven,omitempty"`
	Preset   Preset `json:"preset,omitzero"`
	// Rolling is set while a rollout holds the cluster's slot at the fleet's gate.
	Rolling  bool     `json:"rolling,omitempty"`
	Images   Images   `json:"images,omitzero"`
	Hooks    Hooks    `json:"hooks,omitzero"`
	Rollback Rollback `json:"rollback,omitzero"`
	Settings Settings `json:"settings,omitzero"`

	Credentials Credentials `json:"credentials,omitzero"`
	Certificate Certificate `json:"certificate,omitzero"`
	Trust       Trust       `json:"trust,omitzero"`
	Backups     Backups     `json:"backups,omitzero"`
	Restore     Restore     `json:"restore,omitzero"`
	Restored    Restored    `json:"restored,omitzero"`

	// Inspect is set while the engine has, or may have, findings. Only a probe shows them.
	Inspect bool `json:"inspect,omitempty"`

	Switchover Switchover `json:"handover,omitzero"`
	Discarded  Discarded  `json:"discarded,omitzero"`

	// Restart lists the pods that a person wants replaced.
	Restart []types.UID `json:"restart,omitempty"`
	// FullRestart is set while all members stop in order, to start again.
	FullRestart       bool              `json:"fullRestart,omitempty"`
	SwitchoverRequest SwitchoverRequest `json:"asked,omitzero"`
	Rebuild           Rebuild           `json:"rebuild,omitzero"`
	Replacement       Replacement       `json:"replacement,omitzero"`
	Move              Move              `json:"move,omitzero"`

	Upgrade    Upgrade    `json:"upgrade,omitzero"`
	WayBack    WayBack    `json:"wayBack,omitzero"`
	Conversion Conversion `json:"conversion,omitzero"`
}

// Memo has the fields of lifecycle.Memo, which explains them.
type Memo struct {
	Primary    string `json:"primary,omitempty"`
	Epoch      int64  `json:"epoch,omitempty"`
	Members    int32  `json:"members,omitempty"`
	Down       bool   `json:"down,omitempty"`
	CatchingUp bool   `json:"catchingUp,omitempty"`
	Chosen     string `json:"chosen,omitempty"`
}

// Roles says how the primary of a component without an interpreting engine is told.
type Roles struct {
	Key      string `json:"key,omitempty"`
	Primary  string `json:"primary,omitempty"`
	Assigned bool   `json:"assigned,omitempty"`
}

// Object names an object in the cluster's namespace, which a restore may change.
type Object struct {
	Kind objects.Kind `json:"kind"`
	Name string       `json:"name"`
}

// Step is written before it is taken, so it may never have been.
type Step struct {
	Reason plan.Reason `json:"reason"`
	Target string      `json:"target"`
	UID    types.UID   `json:"uid,omitempty"`
	At     time.Time   `json:"at"`
	// Generation is the StatefulSet's before a step that changes its ordinal range.
	Generation int64 `json:"generation,omitempty"`
}

// ErrNewer is the error for a record that a later version wrote.
var ErrNewer = errors.New("a newer version of Ballast wrote it")

// Decode reads a stored record.
func Decode(stored *corev1.ConfigMap) (Record, error) {
	switch v, err := strconv.Atoi(stored.Data[versionKey]); {
	case err != nil || v < 1:
		return Record{}, fmt.Errorf("data.%s is %q, not a version", versionKey, stored.Data[versionKey])
	case v > version:
		return Record{}, fmt.Errorf("%w: its format is %d, and this version reads up to %d", ErrNewer, v, version)
	}
	var r Record
	if err := strictjson.UnmarshalCaseSensitivePreserveInts([]byte(stored.Data[recordKey]), &r); err != nil {
		return Record{}, fmt.Errorf("data[%s]: %w", recordKey, err)
	}
	if err := r.check(); err != nil {
		return Record{}, fmt.Errorf("data[%s]: %w", recordKey, err)
	}
	return r, nil
}

func (r Record) check() error {
	if r.OwnerKind == "" || r.Sequence < 1 || r.Sequence > 1<<62 || !r.Termination.Known() {
		return errors.New("ownerKind, sequence or termination is missing or not valid")
	}
	for _, c := range r.Components {
		if c.DataID == "" || c.Memo.Members < 1 || c.Memo.Members > 1<<16 {
			return errors.New("a component's dataID or memo.members is missing or not valid")
		}
		if c.Preset.Previous < 0 || c.Preset.Previous >= c.Preset.Current() || c.Preset.Revision < 0 {
			return errors.New("a component's preset.revision or preset.previous is not valid")
		}
		if c.Adoption.Begun() && c.Adoption.Originals().Set.Spec.Selector == nil {
			return errors.New("a component's adoption.found is not valid")
		}
	}
	_, err := json.Marshal(r) // some times can be read but not written, and Store would then erase the record
	return err
}

// Store returns the ConfigMap that succeeds stored, which is nil at first.
func (r Record) Store(namespace, cluster string, domain topology.Domain, stored *corev1.ConfigMap) *corev1.ConfigMap {
	out := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name(cluster, domain)}}
	if stored != nil {
		out = stored.DeepCopy()
	}
	r.Sequence++
	out.Labels = objects.Merged(out.Labels, map[string]string{domain.Key(topology.ClusterLabel): cluster})
	objects.Annotate(out, objects.OwnerUID, string(r.OwnerUID))
	data := r.encode()
	if v, _ := strconv.Atoi(out.Data[versionKey]); v >= 2 {
		data = withUnknownFields(data, []byte(out.Data[recordKey]))
	}
	out.Data = map[string]string{versionKey: strconv.Itoa(versionFor(data)), recordKey: string(data)}
	return out
}

// encode takes the record through JSON twice. A struct with an empty list is not zero, and its key alone would raise the version.
func (r Record) encode() []byte {
	data, _ := json.Marshal(r) // strings, numbers and times of this era
	var again Record
	_ = json.Unmarshal(data, &again)
	data, _ = json.Marshal(again)
	return data
}
