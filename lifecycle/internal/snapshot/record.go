package snapshot

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// RecordRef names the ConfigMap that holds the record.
func (c Cluster) RecordRef() plan.Ref {
	return c.Ref(objects.ConfigMap, record.Name(c.in.Owner.Name, c.Domain()))
}

// RecordConfigMap returns the ConfigMap that holds the record.
func (c Cluster) RecordConfigMap() Object { return c.configMap }

// RecordErr says why the record cannot be used.
func (c Cluster) RecordErr() error { return c.recordErr }

// StoredRecord returns a copy of the record as it was read.
func (c Cluster) StoredRecord() record.Record { return c.stored.Clone() }

// RecordIsOwners reports whether the record was last written for this very owner, by its UID.
func (c Cluster) RecordIsOwners() bool { return c.stored.OwnerUID == c.in.Owner.UID }

// Kinds returns those that the cluster uses beyond [UsualKinds].
func (c Cluster) Kinds() []objects.Kind { return slices.Clone(c.kinds) }

// Answers are those to people's requests.
type Answers struct {
	// Recorded go into the record, oldest first.
	Recorded []record.Request
	// Unaddressed refuse requests that name no data. They are not recorded.
	Unaddressed []record.Request
}

// To returns the answer to the request with this digest.
func (a Answers) To(digest string) (record.Request, bool) {
	return lo.Find(slices.Concat(a.Recorded, a.Unaddressed), func(r record.Request) bool { return r.Digest == digest })
}

func (a Answers) clone() Answers {
	return Answers{slices.Clone(a.Recorded), slices.Clone(a.Unaddressed)}
}

// Answers returns a copy of the answers so far.
func (c Cluster) Answers() Answers { return c.answers.clone() }

// WithAnswers returns the cluster as it would be with other answers.
func (c Cluster) WithAnswers(a Answers) Cluster {
	c.answers = a.clone()
	return c
}

// Entry returns a copy of the component's entry in the record, with the changes so far.
func (c Component) Entry() record.Component { return c.entry.Clone() }

// StoredEntry returns a copy of the component's entry as it was read. It is zero if there was none.
func (c Component) StoredEntry() record.Component { return c.stored.Components[c.name].Clone() }

// With returns the component, and its cluster, as they would be after edits of its entry.
func (c Component) With(edits ...func(*record.Component)) Component {
	before, entry := c.state, c.entry
	for _, edit := range edits {
		entry = entry.Clone() // an edit must not reach what an earlier one has put in
		edit(&entry)
	}
	c = c.fork()
	c.entry = entry.Clone() // the edit may have kept a way into its own
	c.unrecorded = c.unrecorded && !entry.Initialized
	c.target = c.nextTarget(before)
	return c
}

// fork returns the component with a state that nobody else has yet, and that may be changed.
func (c Component) fork() Component {
	c.state, c.states = new(*c.state), slices.Clone(c.states)
	c.states[c.index] = c.state
	return c
}

// Recorded reports whether the stored record has an entry for the component.
func (c Component) Recorded() bool { return c.recorded }

// Unrecorded reports whether the component has volumes or state, but no entry in the record.
func (c Component) Unrecorded() bool { return c.unrecorded }

// Adopted reports whether a request has just given an entry to a component that was unrecorded.
func (c Component) Adopted() bool { return c.foundUnrecorded && !c.unrecorded }

// Memo returns the part of the entry that the order of a stop and a start depends on.
func (c Component) Memo() record.Memo { return c.entry.Memo }

// Size returns how many members the component has now. It follows [Component.DesiredSize] by scaling.
func (c Component) Size() int32 { return c.entry.Memo.Members }

// Down reports whether the component is between the first step of a stop and the last of a start.
func (c Component) Down() bool { return c.entry.Memo.Down }

// Ordered reports whether the component has a primary that starts first and stops last.
func (c Component) Ordered() bool { return c.entry.Ordered }

// StopsInOrder reports whether a stop with the primary last has begun, and is still wanted. It may be over.
func (c Component) StopsInOrder() bool { return c.WantsStop() && c.Down() && c.Ordered() }

// Initialized reports whether the component has held data.
func (c Component) Initialized() bool { return c.entry.Initialized }

// Discarding reports whether the component's data is being destroyed, so that it can start empty.
func (c Component) Discarding() bool { return c.entry.Discard }

// Identity names the data as it is held now. It takes in the UIDs of the owner and the record, so
// that no restore or Git revert brings back a request together with an identity that it fits.
func (c Component) Identity() string {
	if !c.recorded && (!c.unrecorded || c.adoptable()) {
		return ""
	}
	data := c.stored.Components[c.name].DataID
	if n := c.stored.Components[c.name].Conversion.Count; n > 0 {
		data += "/" + strconv.Itoa(n)
	}
	if !c.recorded {
		data = cmp.Or(c.DataIDOnPVCs(), c.group.DataID())
	}
	return objects.Digest(c.name, data, string(c.in.Owner.UID), string(c.configMap.UID()))[:10]
}
