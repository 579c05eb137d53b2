package patroni

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// maxAnswer limits the size of a response from a member.
const maxAnswer = 1 << 20

// probe asks a member's REST API for its status. It needs no credentials, so it makes no request to
// the API server.
func probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	request, err := newRequest(ctx, c, member, http.MethodGet, "/patroni", "")
	if err != nil {
		return ha.Report{}, err
	}
	code, answer, err := send(c, request)
	if err != nil {
		return ha.Report{}, fmt.Errorf("probe %s: %w", member, err)
	}
	if code != http.StatusOK {
		return ha.Report{}, fmt.Errorf("probe %s: Patroni answered %d %.200q", member, code, answer)
	}
	var s status
	if err := json.Unmarshal(answer, &s); err != nil {
		return ha.Report{}, fmt.Errorf("probe %s: %w", member, err)
	}
	r := s.report()
	if r.Role == ha.Primary {
		r.Followers = map[string]ha.Report{}
		for _, sender := range s.Replication {
			// A restarted replica has two rows for a while; one that sends is enough.
			if sender.State == "streaming" || sender.State == "catchup" {
				r.Followers[sender.Name] = ha.Report{Role: ha.Replica, HasData: ha.Yes, Following: ha.Yes}
			}
		}
	}
	return r, nil
}

// switchover asks Patroni for a switchover. It returns nil once Patroni has decided, even if it
// refused. Only the next observation shows which member is primary, because a 200 may name a member
// other than the successor.
func switchover(ctx context.Context, c ha.Conn, call plan.Call) error {
	// The request names the current primary, so repeating it cannot cause a second switchover.
	code, answer, err := post(ctx, c, call.Member, "/switchover", document{"leader": call.Member, "candidate": call.Successor})
	switch {
	case err != nil:
		return fmt.Errorf("switch over from %s: %w", call.Member, err)
	case code == http.StatusOK, code == http.StatusPreconditionFailed:
		return nil
	default:
		return fmt.Errorf("switch over from %s: Patroni answered %d %.200q", call.Member, code, answer)
	}
}

// restart restarts PostgreSQL only if the member still has a restart pending, so it is safe to
// repeat.
func restart(ctx context.Context, c ha.Conn, call plan.Call) error {
	const notPending = "restart conditions are not satisfied" // it shares its status code with failures
	code, answer, err := post(ctx, c, call.Member, "/restart", document{"restart_pending": true})
	switch {
	case err != nil:
		return fmt.Errorf("restart %s: %w", call.Member, err)
	case code == http.StatusOK, string(answer) == notPending:
		return nil
	default:
		return fmt.Errorf("restart %s: Patroni answered %d %.200q", call.Member, code, answer)
	}
}

func post(ctx context.Context, c ha.Conn, member, path string, body document) (code int, answer []byte, err error) {
	request, err := newRequest(ctx, c, member, http.MethodPost, path, encode(body))
	if err != nil {
		return 0, nil, err
	}
	password, err := c.Secret(ctx, c.Site.Names().InternalSecret(), apiPasswordKey)
	if err != nil {
		return 0, nil, fmt.Errorf("read the password of Patroni's API: %w", err)
	}
	request.SetBasicAuth(apiUser, password)
	request.Header.Set("Content-Type", "application/json")
	return send(c, request)
}

// newRequest builds a request to a member. It takes the address from the pod's status, never from
// the annotation, which members can write.
func newRequest(ctx context.Context, c ha.Conn, member, method, path, body string) (*http.Request, error) {
	for _, pod := range c.Pods {
		if pod.Name == member && pod.Status.PodIP != "" {
			address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(apiPort))
			return http.NewRequestWithContext(ctx, method, "http://"+address+path, strings.NewReader(body))
		}
	}
	return nil, fmt.Errorf("member %s has no address", member)
}

// send sends one request. It uses no proxy, follows no redirects and does not reuse connections,
// because a pod's address may belong to another pod a moment later.
func send(c ha.Conn, request *http.Request) (code int, answer []byte, err error) {
	transport := &http.Transport{DialContext: c.Dial, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, bytes.TrimSpace(answer), err
}
