package model

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/plan"
)

// The annotations that hold a system's state: the lock on the preset's first state object, and
// the rest on its second, if it has two.
const (
	prefix = "sim.ballast.dev/"

	holderKey   = prefix + "holder"
	renewedKey  = prefix + "renewed"
	positionKey = prefix + "position"

	dataKey       = prefix + "initialized"
	lastLeaderKey = prefix + "last-leader"
	timelineKey   = prefix + "timeline"
	chosenKey     = prefix + "chosen"
	pairKey       = prefix + "synchronous"
	settingsKey   = prefix + "settings"
	preparedKey   = prefix + "prepared"
	archiveKey    = prefix + "archive"
	pausedKey     = prefix + "paused"
	stoppingKey   = prefix + "stopping"
)

// state is what the members share.
type state struct {
	holder  string
	renewed time.Time
	// position is the leader's when it last wrote the lock.
	position int64

	dataID string
	// lastLeader began timeline. Both are zero until the first promotion.
	lastLeader string
	timeline   int64
	// chosen is the only member that may take the lock, however far behind it is.
	chosen string
	// leader and standby are the two that have every write in synchronous mode. Unlike the holder,
	// the leader stays after a clean stop.
	leader, standby string
	// settings are written by the operator alone.
	settings settings
	// prepared is a replica that the operator has made synchronous, to switch over to it.
	prepared string
	paused   bool
	// stopping says that the operator allows no lag in an election.
	stopping bool
	// archive is the folder to which the primary sends its log.
	archive string
}

// store is where a system's state lives.
type store struct {
	refs []plan.Ref
	// labels are those that the members give the objects which they create.
	labels map[string]string
	// inMemory is the state of a system whose preset names no state objects.
	inMemory state
}

func (st store) lock() plan.Ref   { return st.refs[0] }
func (st store) config() plan.Ref { return st.refs[min(1, len(st.refs)-1)] }

// read adds what one object's annotations say.
func (st *state) read(annotations map[string]string) {
	if renewed, ok := annotations[renewedKey]; ok {
		st.holder = annotations[holderKey]
		st.renewed, _ = time.Parse(time.RFC3339, renewed)
		st.position, _ = strconv.ParseInt(annotations[positionKey], 10, 64)
	}
	if id, ok := annotations[dataKey]; ok {
		st.dataID = id
	}
	if leader, ok := annotations[lastLeaderKey]; ok {
		st.lastLeader = leader
		st.timeline, _ = strconv.ParseInt(annotations[timelineKey], 10, 64)
	}
	if chosen, ok := annotations[chosenKey]; ok {
		st.chosen = chosen
	}
	if pair, ok := annotations[pairKey]; ok {
		st.leader, st.standby, _ = strings.Cut(pair, ",")
	}
	if text, ok := annotations[settingsKey]; ok {
		st.settings = parseSettings(text)
	}
	if name, ok := annotations[preparedKey]; ok {
		st.prepared = name
	}
	st.archive = cmp.Or(annotations[archiveKey], st.archive)
	st.paused = st.paused || annotations[pausedKey] != ""
	st.stopping = st.stopping || annotations[stoppingKey] != ""
}

// flag is the annotation for a bool.
func flag(on bool) string {
	if on {
		return "true"
	}
	return ""
}

func (st state) lockAnnotations() map[string]string {
	return map[string]string{
		holderKey: st.holder, renewedKey: st.renewed.Format(time.RFC3339), positionKey: strconv.FormatInt(st.position, 10),
	}
}

func (st state) configAnnotations() map[string]string {
	annotations := map[string]string{dataKey: st.dataID, lastLeaderKey: st.lastLeader, timelineKey: "", chosenKey: st.chosen, pairKey: st.leader + "," + st.standby}
	if st.lastLeader != "" {
		annotations[timelineKey] = strconv.FormatInt(st.timeline, 10)
	}
	return annotations
}

func (s *System) load() (st state) {
	if len(s.store.refs) == 0 {
		return s.store.inMemory
	}
	for _, ref := range []plan.Ref{s.store.lock(), s.store.config()} {
		if _, obj := s.find(ref); obj != nil {
			st.read(obj.GetAnnotations())
		}
	}
	if s.traits.Own != nil {
		return s.obey(st)
	}
	return st
}

// leaderState returns the state with the lock renewed by the leader, and its data recorded.
func (s *System) leaderState() state {
	st := s.load()
	st.holder, st.renewed, st.position, st.dataID = s.leader.name, s.api.Now, s.leader.disk.position, s.leader.disk.id
	st.leader = s.leader.name
	return st
}

func (s *System) save(st state) {
	if len(s.store.refs) == 0 {
		s.store.inMemory = st
		return
	}
	s.annotate(s.store.config(), st.configAnnotations())
	if s.order == ha.PrimaryFirst {
		s.annotate(s.store.lock(), st.lockAnnotations())
	}
}

// createSpareState creates the state objects that the model does not use, because a teardown must
// still remove them.
func (s *System) createSpareState() {
	for _, ref := range s.store.refs {
		s.annotate(ref, nil)
	}
}

// find returns a nil kind for one that the scheme lacks.
func (s *System) find(ref plan.Ref) (*apiserver.Kind, client.Object) {
	k, err := s.api.KindFor(ref.GroupVersionKind())
	if err != nil {
		return nil, nil
	}
	return k, s.api.Get(k, s.namespace, ref.Name)
}

func (s *System) annotate(ref plan.Ref, set map[string]string) {
	switch k, obj := s.find(ref); {
	case k == nil:
	case obj == nil:
		obj = s.newStateObject(k, ref)
		obj.SetAnnotations(overlay(nil, set))
		_, _ = s.api.Create(k, obj, apiserver.WriteOptions{}) // a terminating namespace refuses it; members carry on
	default:
		if annotations := overlay(obj.GetAnnotations(), set); !maps.Equal(annotations, obj.GetAnnotations()) {
			apiserver.Edit(s.api, k, obj, func(o client.Object) { o.SetAnnotations(annotations) })
		}
	}
}

func (s *System) newStateObject(k *apiserver.Kind, ref plan.Ref) client.Object {
	obj := k.New()
	obj.GetObjectKind().SetGroupVersionKind(k.GVK)
	obj.SetNamespace(s.namespace)
	obj.SetName(ref.Name)
	obj.SetLabels(maps.Clone(s.store.labels))
	if service, ok := obj.(*corev1.Service); ok {
		service.Spec.ClusterIP = corev1.ClusterIPNone
	}
	return obj
}

// overlay returns a copy of base with the entries of set, where an empty value removes its key.
func overlay(base, set map[string]string) map[string]string {
	out := make(map[string]string, len(base)+len(set))
	maps.Copy(out, base)
	for key, value := range set {
		if value == "" {
			delete(out, key)
		} else {
			out[key] = value
		}
	}
	return out
}
