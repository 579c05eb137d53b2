package e2e

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// respConn is a connection to Redis or to Sentinel.
type respConn struct{ net.Conn }

// do sends a command. If the context ends first, it closes the connection.
func (c respConn) do(ctx context.Context, command ...string) ([]string, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	request := fmt.Appendf(nil, "*%d\r\n", len(command))
	for _, word := range command {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	return readRESP(bufio.NewReader(c))
}

// readRESP returns the strings and numbers of one reply.
func readRESP(r *bufio.Reader) (values []string, err error) {
	for pending := 1; pending > 0 && err == nil; pending-- {
		var line string
		if line, err = r.ReadString('\n'); err != nil {
			break
		}
		text := strings.TrimSpace(line[1:])
		size, _ := strconv.Atoi(text)
		switch {
		case line[0] == '-':
			err = errors.New(text)
		case line[0] == '*':
			pending += max(size, 0)
		case line[0] == '$' && size >= 0:
			bulk := make([]byte, size+2)
			_, err = io.ReadFull(r, bulk)
			values = append(values, string(bulk[:size]))
		default:
			values = append(values, text)
		}
	}
	return values, err
}

// connect logs in as a client or as the admin.
func (s *sentinelCache) connect(ctx context.Context, ip, port string, admin bool) (*respConn, error) {
	name := cmp.Or(s.Spec.Components[0].CredentialsSecret, "cache-redis-credentials")
	if admin {
		name = "cache-redis-internal"
	}
	var secret corev1.Secret
	if err := s.Get(name, &secret); err != nil {
		return nil, err
	}
	username, password := string(secret.Data["username"]), string(secret.Data["password"])
	if admin {
		username, password = "ballast", string(secret.Data["admin-password"])
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ip, s.port(port)))
	if s.verifying.Load() {
		raw, err = secure(ctx, s.Env, "cache-redis", raw, err)
	}
	if err != nil {
		return nil, err
	}
	conn := &respConn{raw}
	if _, err := conn.do(ctx, "AUTH", username, password); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// connectToService goes where the Service would send it, as the Service's own address works only from pods.
func (s *sentinelCache) connectToService(ctx context.Context) (*respConn, error) {
	backends, err := s.Backends("cache-redis")
	if err != nil || len(backends) != 1 {
		return nil, errors.Join(err, fmt.Errorf("the Service leads to %v", backends))
	}
	return s.connect(ctx, backends[0], cacheServer, false)
}

// startWriter starts a client that keeps its connection until a write fails.
func (s *sentinelCache) startWriter() {
	var conn *respConn
	s.writer = s.StartWriter(func(ctx context.Context, row int) (err error) {
		if conn == nil {
			if conn, err = s.connectToService(ctx); err != nil {
				return err
			}
		}
		if _, err = conn.do(ctx, "SET", strconv.Itoa(row), "value"); err != nil {
			_ = conn.Close()
			conn = nil
		}
		return err
	})
}

// sendTo runs one command on a new connection.
func (s *sentinelCache) sendTo(member, port string, admin bool, command ...string) ([]string, error) {
	var pod corev1.Pod
	if err := s.Get(member, &pod); err != nil || pod.Status.PodIP == "" {
		return nil, errors.Join(err, fmt.Errorf("%s has no address", member))
	}
	ctx, cancel := context.WithTimeout(s.Context(), 30*time.Second)
	defer cancel()
	conn, err := s.connect(ctx, pod.Status.PodIP, port, admin)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.do(ctx, command...)
}
