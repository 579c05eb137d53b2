package etcd

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

func site(current, members int32, initialized bool) ha.Site {
	return ha.Site{Namespace: "default", Cluster: "kv", Component: topology.Component{Name: "etcd"}, Current: current, Members: members, Initialized: initialized}
}

func TestABlankMemberNamesTheRosterThatItWillFind(t *testing.T) {
	for _, tt := range []struct {
		site         ha.Site
		member, want string
	}{
		{site(3, 3, false), "kv-etcd-0", "new 0,1,2"},
		{site(3, 5, true), "kv-etcd-3", "existing 0,1,2,3"},
		{site(4, 5, true), "kv-etcd-3", "existing 0,1,2,3"},
		{site(4, 5, true), "kv-etcd-4", "existing 0,1,2,3,4"},
		{site(3, 3, true), "kv-etcd-1", "existing 0,1,2"}, // it is rebuilt
	} {
		p := preset(tt.site)
		var file struct {
			State  string `json:"initial-cluster-state"`
			Roster string `json:"initial-cluster"`
		}
		if err := json.Unmarshal([]byte(p.Objects[0].(*corev1.ConfigMap).Data[tt.member]), &file); err != nil {
			t.Fatal(err)
		}
		if got := file.State + " " + regexp.MustCompile(`kv-etcd-(\d)=[^,]+`).ReplaceAllString(file.Roster, "$1"); got != tt.want {
			t.Errorf("%s, with %d members: %q, want %q", tt.member, tt.site.Current, got, tt.want)
		}
		if diff := cmp.Diff(preset(site(1, 1, false)).Template, p.Template); diff != "" {
			t.Errorf("the template varies with the members:\n%s", diff)
		}
	}
}

func TestOnlyTheLatestTermCounts(t *testing.T) {
	e := ha.Evidence{Reports: map[string]ha.Report{
		"kv-etcd-0": {Role: ha.Primary, Epoch: 3, Roster: map[string]ha.Standing{"kv-etcd-0": ha.Joined}},
		"kv-etcd-1": {Role: ha.Primary, Epoch: 2, Roster: map[string]ha.Standing{"old": ha.Joined}},
		"kv-etcd-2": {Err: "connection refused"},
	}}
	for name := range strings.FieldsSeq("kv-etcd-0 kv-etcd-1 kv-etcd-2") {
		e.Pods = append(e.Pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}})
	}
	g := interpret(e)
	if leader, _ := g.Primary(); leader.Name != "kv-etcd-0" || g.Roster["kv-etcd-0"] != ha.Joined {
		t.Errorf("%q leads, with the roster %v", leader.Name, g.Roster)
	}
	if move := (ha.Policy{}).Successor(g, nil); move.To != "" {
		t.Errorf("%s would take over", move.To)
	}
	if deposed, silent := g.Members[1].Report, g.Members[2].Report; deposed.Following != ha.No || silent.Err == "" {
		t.Errorf("the old leader is %+v, and the silent member %+v", deposed, silent)
	}
}
