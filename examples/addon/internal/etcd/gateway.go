package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

const (
	maxAnswer = 1 << 20
	// statusTimeout keeps one unresponsive member from using up the deadline of a call that asks each
	// member in turn.
	statusTimeout = 2 * time.Second
	// catchUpTime is how long a follower has to reach the leader's position. It is half of a probe's time.
	catchUpTime = 1500 * time.Millisecond
)

// gateway is one member's HTTP gateway. It writes 64-bit numbers as strings, and leaves out zeros.
type gateway struct {
	conn   ha.Conn
	member string
}

type fields = map[string]any

type status struct {
	Header struct {
		MemberID string `json:"member_id"`
	} `json:"header"`
	Leader    string `json:"leader"`
	Term      int64  `json:"raftTerm,string"`
	Applied   int64  `json:"raftAppliedIndex,string"`
	IsLearner bool   `json:"isLearner"`
}

func (s status) isLeader() bool { return s.Leader != "" && s.Leader == s.Header.MemberID }

type peer struct {
	ID        string   `json:"ID"`
	URLs      []string `json:"peerURLs"`
	IsLearner bool     `json:"isLearner"`
}

func (g gateway) status(ctx context.Context) (s status, err error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	err = g.post(ctx, "maintenance/status", fields{}, &s)
	return s, err
}

// catchUp returns once the member has every write that was committed before the call. A linearizable read
// does just that: the member asks the leader for its commit index, and waits until it has applied as much.
func (g gateway) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	return g.post(ctx, "kv/range", fields{"key": []byte("health"), "count_only": true}, nil)
}

// peers returns etcd's member list by member name. Names come from the URLs, because etcd has no
// name for a member that has not started yet. Members from outside this component are omitted.
func (g gateway) peers(ctx context.Context) (map[string]peer, error) {
	var list struct {
		Members []peer `json:"members"`
	}
	if err := g.post(ctx, "cluster/member/list", fields{}, &list); err != nil {
		return nil, err
	}
	peers := map[string]peer{}
	for _, p := range list.Members {
		for _, u := range p.URLs {
			if name, _, _ := strings.Cut(strings.TrimPrefix(u, "http://"), "."); u == peerURL(g.conn.Site, name) {
				peers[name] = p
			}
		}
	}
	return peers, nil
}

// post sends a request to the address in the pod's status. It does not reuse connections, because
// the address may belong to another pod a moment later.
func (g gateway) post(ctx context.Context, path string, body fields, answer any) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s on %s: %w", path, g.member, err)
		}
	}()
	i := slices.IndexFunc(g.conn.Pods, func(pod *corev1.Pod) bool { return pod.Name == g.member && pod.Status.PodIP != "" })
	if i < 0 {
		return errors.New("the pod has no address")
	}
	address := net.JoinHostPort(g.conn.Pods[i].Status.PodIP, strconv.Itoa(ClientPort))
	text, _ := json.Marshal(body) // strings and booleans
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v3/"+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: g.conn.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch text, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer)); {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("etcd answered %d %.200s", response.StatusCode, bytes.TrimSpace(text))
	case answer == nil:
		return nil
	}
	return json.Unmarshal(text, answer)
}
