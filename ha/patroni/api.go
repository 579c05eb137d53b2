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

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// maxAnswer limits the size of a response from a member.
const maxAnswer = 1 << 20

// fetchStatus asks a member's REST API for its status, which Patroni reads from PostgreSQL at that moment.
func fetchStatus(ctx context.Context, c ha.Conn, member string) (status, error) {
	return fetch[status](ctx, c, member, "/patroni")
}

func fetch[T any](ctx context.Context, c ha.Conn, member, path string) (decoded T, err error) {
	request, err := newRequest(ctx, c, member, http.MethodGet, path, "")
	if err != nil {
		return decoded, err
	}
	code, answer, err := send(c, request)
	if err != nil {
		return decoded, err
	}
	if code != http.StatusOK {
		return decoded, fmt.Errorf("its Patroni answered %d %.200q", code, answer)
	}
	err = json.Unmarshal(answer, &decoded)
	return decoded, err
}

// restart restarts PostgreSQL only if the member still has a restart pending, so it is safe to
// repeat.
func restart(ctx context.Context, c ha.Conn, call plan.Call) error {
	const notPending = "restart conditions are not satisfied" // it shares its status code with failures
	request, err := newPost(ctx, c, call.Member, "/restart", document{"restart_pending": true})
	if err != nil {
		return fmt.Errorf("restart %s: %w", call.Member, err)
	}
	code, answer, err := send(c, request)
	switch {
	case err != nil:
		return fmt.Errorf("restart %s: %w", call.Member, err)
	case code == http.StatusOK, string(answer) == notPending:
		return nil
	default:
		return fmt.Errorf("restart %s: Patroni answered %d %.200q", call.Member, code, answer)
	}
}

// newPost builds a request that changes something, and so needs the password.
func newPost(ctx context.Context, c ha.Conn, member, path string, body document) (*http.Request, error) {
	request, err := newRequest(ctx, c, member, http.MethodPost, path, encode(body))
	if err != nil {
		return nil, err
	}
	user, password, err := apiLogin(ctx, c, member)
	if err != nil {
		return nil, fmt.Errorf("read the password of Patroni's API: %w", err)
	}
	if user != "" {
		request.SetBasicAuth(user, password)
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

func newRequest(ctx context.Context, c ha.Conn, member, method, path, body string) (*http.Request, error) {
	pod, err := reachablePod(c, member)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(apiPort))
	return http.NewRequestWithContext(ctx, method, "http://"+address+path, strings.NewReader(body))
}

// reachablePod returns a member's pod, if that has an address. Addresses are taken from the pod's status,
// never from the annotation, which members can write.
func reachablePod(c ha.Conn, member string) (*corev1.Pod, error) {
	for _, pod := range c.Pods {
		if pod.Name == member && pod.Status.PodIP != "" {
			return pod, nil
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
