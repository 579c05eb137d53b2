package ha_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
)

var created = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// member returns a ready member in the given role, after the edits.
func member(name string, role ha.Role, edits ...func(*ha.Member)) ha.Member {
	m := ha.Member{Name: name, Created: created, Ready: true, Report: ha.Report{Role: role}}
	for _, edit := range edits {
		edit(&m)
	}
	return m
}

func startedAt(after time.Duration) func(*ha.Member) {
	return func(m *ha.Member) { m.Started = created.Add(after) }
}

func unready(m *ha.Member) { m.Ready = false }
func blank(m *ha.Member)   { m.Report.HasData = ha.No }

func onEpoch(epoch int64) func(*ha.Member) { return func(m *ha.Member) { m.Report.Epoch = epoch } }

// lock returns a lock that was renewed so long after the members' creation.
func lock(holder string, after time.Duration) *ha.Lock {
	return &ha.Lock{Holder: holder, Renewed: created.Add(after)}
}

func TestFactOf(t *testing.T) {
	var zero ha.Fact
	if diff := cmp.Diff([]ha.Fact{ha.Unknown, ha.No, ha.Yes}, []ha.Fact{zero, ha.FactOf(false), ha.FactOf(true)}); diff != "" {
		t.Errorf("zero, false and true (-want +got):\n%s", diff)
	}
}

func TestMemberOf(t *testing.T) {
	ready := func(status corev1.ConditionStatus) []corev1.PodCondition {
		return []corev1.PodCondition{{Type: corev1.PodReady, Status: status}, {Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}
	}
	for name, tt := range map[string]struct {
		conditions []corev1.PodCondition
		deleted    *metav1.Time
		want       ha.Member
	}{
		"pending":                   {want: ha.Member{Name: "db-0"}},
		"ready":                     {conditions: ready(corev1.ConditionTrue), want: ha.Member{Name: "shop-2-db-12", Ordinal: 12, Ready: true}},
		"only its containers ready": {conditions: ready(corev1.ConditionFalse), want: ha.Member{Name: "db-1", Ordinal: 1}},
		"readiness unknown":         {conditions: ready(corev1.ConditionUnknown), want: ha.Member{Name: "db-1", Ordinal: 1}},
		"no ordinal":                {conditions: ready(corev1.ConditionTrue), want: ha.Member{Name: "db-x7k2p", Ready: true}},
		"terminating, but marked ready": {
			conditions: ready(corev1.ConditionTrue), deleted: &metav1.Time{Time: created.Add(time.Hour)},
			want: ha.Member{Name: "db-2", Ordinal: 2, Terminating: true},
		},
	} {
		tt.want.Created = created
		got := ha.MemberOf(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: tt.want.Name, CreationTimestamp: metav1.NewTime(created), DeletionTimestamp: tt.deleted},
			Status:     corev1.PodStatus{Conditions: tt.conditions},
		})
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestMember(t *testing.T) {
	g := ha.Group{Members: []ha.Member{member("a", ha.Primary), member("b", ha.Replica)}}
	for name, want := range map[string]string{"a": "a", "b": "b", "c": "", "": ""} {
		if got, ok := g.Member(name); got.Name != want || ok != (want != "") {
			t.Errorf("Member(%q) = %q, %t; want %q", name, got.Name, ok, want)
		}
	}
}

func TestPrimary(t *testing.T) {
	one := []ha.Member{member("a", ha.Replica), member("b", ha.Primary), member("c", "")}
	rivals := []ha.Member{member("a", ha.Primary, onEpoch(2)), member("b", ha.Primary, onEpoch(1))}
	for name, tt := range map[string]struct {
		members []ha.Member
		lock    *ha.Lock
		want    string
	}{
		"no members":                     {nil, lock("a", time.Minute), ""},
		"no claim":                       {[]ha.Member{member("a", ha.Replica), member("b", "")}, nil, ""},
		"one claim":                      {one, nil, "b"},
		"an unready claim":               {[]ha.Member{member("a", ha.Primary, unready)}, nil, ""},
		"a blank claim":                  {[]ha.Member{member("a", ha.Primary, blank)}, lock("a", time.Minute), ""},
		"rivals without a lock":          {rivals, nil, ""},
		"the lock settles rivals":        {rivals, lock("b", time.Minute), "b"},
		"an unready rival":               {[]ha.Member{member("a", ha.Primary, unready), member("b", ha.Primary)}, nil, "b"},
		"a blank rival":                  {[]ha.Member{member("a", ha.Primary, blank), member("b", ha.Primary)}, nil, "b"},
		"the lock is free":               {one, lock("", time.Minute), ""},
		"the holder makes no claim":      {one, lock("a", time.Minute), ""},
		"the lock was never renewed":     {one, &ha.Lock{Holder: "b"}, ""},
		"renewed by the predecessor":     {one, lock("b", -time.Minute), ""},
		"renewed in the creation second": {one, lock("b", 999*time.Millisecond), ""},
		"renewed by a slow clock":        {[]ha.Member{member("b", ha.Primary, startedAt(-time.Minute))}, lock("b", -50*time.Second), "b"},
		"renewed before its slow start":  {[]ha.Member{member("b", ha.Primary, startedAt(-time.Minute))}, lock("b", -70*time.Second), ""},
		"renewed in the next second":     {one, lock("b", time.Second), "b"},
	} {
		reversed := slices.Clone(tt.members)
		slices.Reverse(reversed)
		for _, members := range [][]ha.Member{tt.members, reversed} {
			got, ok := ha.Group{Members: members, Lock: tt.lock}.Primary()
			if got.Name != tt.want || ok != (tt.want != "") {
				t.Errorf("%s: Primary() = %q, %t; want %q", name, got.Name, ok, tt.want)
			}
		}
	}
}

func TestLastPrimary(t *testing.T) {
	leader := func(epoch int64) []ha.Member { return []ha.Member{member("leader", ha.Primary, onEpoch(epoch))} }
	stale, free := lock("holder", -time.Hour), lock("", 0)
	// In every case, the caller remembers a member on epoch 5.
	for name, tt := range map[string]struct {
		group ha.Group
		want  string
		epoch int64
	}{
		"no evidence":                    {ha.Group{}, "remembered", 5},
		"a leader ahead of the history":  {ha.Group{Members: leader(7), LastLeader: "history", Epoch: 6}, "leader", 7},
		"a leader that names no epoch":   {ha.Group{Members: leader(0), Epoch: 6}, "leader", 6},
		"a leader on an earlier epoch":   {ha.Group{Members: leader(1)}, "leader", 1},
		"a claim without the lock":       {ha.Group{Members: leader(7), Lock: free}, "remembered", 5},
		"a claim against the lock":       {ha.Group{Members: leader(7), Lock: stale}, "holder", 5},
		"an unclean stop":                {ha.Group{Lock: stale, LastLeader: "history", Epoch: 6}, "holder", 6},
		"a failover after the memory":    {ha.Group{Lock: free, LastLeader: "history", Epoch: 6}, "history", 6},
		"a history as old as the memory": {ha.Group{LastLeader: "history", Epoch: 5}, "history", 5},
		"a history behind the memory":    {ha.Group{LastLeader: "history", Epoch: 4}, "remembered", 5},
		"an epoch without a leader":      {ha.Group{Epoch: 6}, "remembered", 5},
	} {
		if got, epoch := tt.group.LastPrimary("remembered", 5); got != tt.want || epoch != tt.epoch {
			t.Errorf("%s: LastPrimary() = %q, %d; want %q, %d", name, got, epoch, tt.want, tt.epoch)
		}
	}
	if got, epoch := (ha.Group{}).LastPrimary("", 0); got != "" || epoch != 0 {
		t.Errorf("with nothing to go on, LastPrimary() = %q, %d; want no guess", got, epoch)
	}
}
