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

// fetchStatus asks a member's REST API for its status, which Patroni reads from PostgreSQL at that moment.
func fetchStatus(ctx context.Context, c ha.Conn, member string) (status, error) {
	return fetch[status](ctx, c, member, "/patroni")
}

func fetch[T any](ctx context.Context, c ha.Conn, member, path string) (decoded T, err error) {
	code, answer, err := send(ctx, c, member, http.MethodGet, path, "", func(*http.Request) {})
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

// post sends a request that changes something, and so needs the password.
func post(ctx context.Context, c ha.Conn, member, path string, body document) (code int, answer []byte, err error) {
	login, err := apiLoginOf(ctx, c, member)
	if err != nil {
		return 0, nil, err
	}
	return login.post(ctx, c, member, path, body)
}

// apiLogin has several passwords during a rotation, as a member has the one that it started with.
type apiLogin struct {
	user      string
	passwords []string
}

func (l apiLogin) post(ctx context.Context, c ha.Conn, member, path string, body document) (code int, answer []byte, err error) {
	for _, password := range l.passwords {
		code, answer, err = send(ctx, c, member, http.MethodPost, path, encode(body), func(request *http.Request) {
			if l.user != "" {
				request.SetBasicAuth(l.user, password)
			}
			request.Header.Set("Content-Type", "application/json")
		})
		if code != http.StatusUnauthorized {
			break
		}
	}
	return code, answer, err
}

// send sends one request. It uses no proxy, follows no redirects and does not reuse connections,
// because a pod's address may belong to another pod a moment later.
func send(ctx context.Context, c ha.Conn, member, method, path, body string, prepare func(*http.Request)) (code int, answer []byte, err error) {
	pod, err := c.Pod(member)
	if err != nil {
		return 0, nil, err
	}
	// The scheme stays http, as the connection has its TLS already.
	request, err := http.NewRequestWithContext(ctx, method, "http://"+net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(apiPort))+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	prepare(request)
	dial := func(context.Context, string, string) (net.Conn, error) { return c.DialPod(ctx, pod, apiPort) }
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, bytes.TrimSpace(answer), err
}
