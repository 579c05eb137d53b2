package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
)

// gateway answers as the members' HTTP gateways would, in the shapes of etcd 3.4. A member's ID is its name.
type gateway struct {
	env *lifecycletest.Env

	learner map[string]bool // the roster
	leader  string
	term    int

	changes []string
	// err holds the changes that etcd would have accepted, and that do harm.
	err error
}

type fields = map[string]any

func (g *gateway) dial(ctx context.Context, _, address string) (net.Conn, error) {
	var pods corev1.PodList
	if err := g.env.Client().List(ctx, &pods); err != nil {
		return nil, err
	}
	member, ready := "", map[string]bool{}
	for _, pod := range pods.Items {
		if ready[pod.Name] = ha.MemberOf(&pod).Ready; ready[pod.Name] && strings.HasPrefix(address, pod.Status.PodIP+":") {
			member = pod.Name
		}
	}
	g.elect(ready)
	if _, listed := g.learner[member]; !listed {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
			w := httptest.NewRecorder()
			g.serve(w, request, member, ready)
			_ = w.Result().Write(far)
		}
	}()
	return near, nil
}

func (g *gateway) elect(ready map[string]bool) {
	if g.learner == nil {
		g.learner = map[string]bool{"kv-etcd-0": false, "kv-etcd-1": false, "kv-etcd-2": false}
	}
	voters := slices.DeleteFunc(g.roster(), func(name string) bool { return g.learner[name] })
	switch up := slices.DeleteFunc(slices.Clone(voters), func(name string) bool { return !ready[name] }); {
	case 2*len(up) <= len(voters):
		g.leader = ""
	case !slices.Contains(up, g.leader):
		g.leader, g.term = up[0], g.term+1
	}
}

func (g *gateway) roster() []string { return slices.Sorted(maps.Keys(g.learner)) }

func (g *gateway) serve(w http.ResponseWriter, r *http.Request, member string, ready map[string]bool) {
	var body struct {
		ID, TargetID string
		PeerURLs     []string
		IsLearner    bool
	}
	g.err = errors.Join(g.err, json.NewDecoder(r.Body).Decode(&body))
	verb, subject, answer := path.Base(r.URL.Path), body.ID+body.TargetID, fields{}
	switch verb {
	case "status":
		answer = fields{"header": fields{"member_id": member}, "leader": g.leader, "raftTerm": fmt.Sprint(g.term), "isLearner": g.learner[member]}
	case "list":
		var members []fields
		for _, name := range g.roster() {
			members = append(members, fields{"ID": name, "isLearner": g.learner[name], "peerURLs": []string{"http://" + name + ".kv-etcd-headless.default.svc:2380"}})
		}
		answer = fields{"members": members}
	case "add":
		if slices.Contains(slices.Collect(maps.Values(g.learner)), true) {
			http.Error(w, "etcdserver: too many learner members in cluster", http.StatusPreconditionFailed)
			return
		}
		subject, _, _ = strings.Cut(strings.TrimPrefix(body.PeerURLs[0], "http://"), ".")
		g.learner[subject] = body.IsLearner
	case "promote":
		if !ready[subject] {
			http.Error(w, "etcdserver: can only promote a learner member which is in sync with leader", http.StatusPreconditionFailed)
			return
		}
		g.learner[subject] = false
	case "remove":
		if delete(g.learner, subject); subject == g.leader {
			g.err = errors.Join(g.err, fmt.Errorf("%s was removed while it led", subject))
		}
	case "transfer-leadership":
		g.leader, g.term = subject, g.term+1
	}
	if subject != "" {
		g.changes = append(g.changes, verb+" "+subject)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// check requires that every pod votes, and that nobody else is on the roster.
func (g *gateway) check() error {
	var pods corev1.PodList
	err := errors.Join(g.err, g.env.Client().List(context.Background(), &pods))
	want := map[string]bool{}
	for _, pod := range pods.Items {
		want[pod.Name] = false
	}
	if !maps.Equal(want, g.learner) {
		return errors.Join(err, fmt.Errorf("the pods are %v, but the roster, with true for a learner, is %v", slices.Sorted(maps.Keys(want)), g.learner))
	}
	return err
}
