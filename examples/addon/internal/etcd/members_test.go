package etcd

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
)

// answering returns a connection to one member, which gives the answers to each verb in turn. Once they
// have run out, it takes the request and stays silent.
func answering(answers map[string][]string) ha.Conn {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "kv-etcd-1"}, Status: corev1.PodStatus{PodIP: "192.0.2.1"}}
	return ha.Conn{Site: site(3, 3, true), Pods: []*corev1.Pod{pod}, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			request, err := http.ReadRequest(bufio.NewReader(far))
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, request.Body)
			if verb := path.Base(request.URL.Path); len(answers[verb]) > 0 {
				answer := answers[verb][0]
				answers[verb] = answers[verb][1:]
				_, _ = fmt.Fprintf(far, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(answer), answer)
			}
			_, _ = io.Copy(io.Discard, far)
		}()
		return near, nil
	}}
}

func TestAFollowerIsJudgedByTheLeadersPosition(t *testing.T) {
	applied := func(index int) string {
		return fmt.Sprintf(`{"header": {"member_id": "2"}, "leader": "1", "raftTerm": "4", "raftAppliedIndex": "%d"}`, index)
	}
	follower := func(following, inSync ha.Fact) ha.Report {
		return ha.Report{Role: ha.Replica, Epoch: 4, CanLead: ha.Yes, Following: following, InSync: inSync}
	}
	for name, c := range map[string]struct {
		status, read []string
		want         ha.Report
		fails        bool
	}{
		"level":        {status: []string{applied(7)}, read: []string{"{}"}, want: follower(ha.Yes, ha.Yes)},
		"lagging":      {status: []string{applied(7), applied(8)}, want: follower(ha.Yes, ha.No)},
		"stalled":      {status: []string{applied(7), applied(7)}, want: follower(ha.No, ha.No)},
		"no leader":    {status: []string{`{"raftTerm": "4"}`}, want: ha.Report{Epoch: 4, Serving: ha.No, CanLead: ha.No}},
		"a learner":    {status: []string{`{"leader": "1", "raftTerm": "4", "isLearner": true}`}, want: ha.Report{Role: ha.Replica, Epoch: 4, Copying: true, CanLead: ha.No}},
		"frozen":       {fails: true},
		"frozen later": {status: []string{applied(7)}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
				defer cancel()
				got, err := probe(ctx, answering(map[string][]string{"status": c.status, "range": c.read}), "kv-etcd-1")
				if diff := cmp.Diff(c.want, got); diff != "" || (err != nil) != c.fails {
					t.Errorf("the error is %v:\n%s", err, diff)
				}
			})
		})
	}
}
