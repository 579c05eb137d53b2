package redis_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	m0, m1, m2 = "cache-redis-0", "cache-redis-1", "cache-redis-2"
	domain     = ".cache-redis-headless.prod.svc"
	password   = "secret"
	ok         = "+OK\r\n"
)

var engine = redis.Engine(redis.Options{})

func site(parameters topology.Parameters) ha.Site {
	return ha.Site{Namespace: "prod", Cluster: "cache", Members: 3, Current: 3, Component: topology.Component{
		Name: "redis", Engine: "redis", Image: "redis:7.0", Replicas: new(int32(3)),
		Storage: new(resource.MustParse("1Gi")), Parameters: parameters,
	}}
}

// read returns a file of testdata. The answers there were captured from Redis 7.0.15 under the preset.
func read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

// info returns the captured INFO of a primary or a replica, with some of its lines replaced.
func info(t testing.TB, role string, lines ...string) string {
	t.Helper()
	text := read(t, role+"-info.txt")
	for _, line := range lines {
		name, _, _ := strings.Cut(line, ":")
		old := regexp.MustCompile("(?m)^" + name + ":.*$")
		if !old.MatchString(text) {
			t.Fatalf("a %s has no %s", role, name)
		}
		text = old.ReplaceAllLiteralString(text, line)
	}
	return bulk(strings.ReplaceAll(text, "\n", "\r\n"))
}

// answers has a server's replies to each command, in order. The last one is repeated. An empty reply
// is never sent, as by a server that is frozen, and a command that is not listed gets OK.
type answers map[string][]string

// network stands in for the members' servers and Sentinels. No socket is opened.
type network struct {
	// servers are keyed by member and port.
	servers map[string]answers

	mu sync.Mutex
	// commands lists all that were received but AUTH and INFO, after their server's key.
	commands []string
}

func (n *network) conn() ha.Conn {
	c := ha.Conn{Site: site(nil)}
	members := map[string]string{}
	for i, member := range []string{m0, m1, m2} {
		ip := fmt.Sprintf("2001:db8::%d", i+1)
		members[ip] = member
		c.Pods = append(c.Pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: member}, Status: corev1.PodStatus{PodIP: ip}})
	}
	c.Secret = func(_ context.Context, name, key string) (string, error) {
		if name != "cache-redis-internal" || key != "admin-password" {
			return "", fmt.Errorf("the Secret %s has no key %s", name, key)
		}
		return password, nil
	}
	c.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		ip, port, err := net.SplitHostPort(address)
		key := members[ip] + ":" + port
		if err != nil || n.servers[key] == nil {
			return nil, fmt.Errorf("dial %s: connection refused", address)
		}
		client, server := net.Pipe()
		go n.serve(key, server)
		return client, nil
	}
	return c
}

func (n *network) serve(key string, conn net.Conn) {
	defer conn.Close()
	lines := bufio.NewScanner(conn)
	for loggedIn := false; lines.Scan(); {
		var count int
		_, _ = fmt.Sscanf(lines.Text(), "*%d", &count)
		command := make([]string, count)
		for i := range command {
			lines.Scan() // the length
			lines.Scan()
			command[i] = lines.Text()
		}
		loggedIn = loggedIn || strings.Join(command, " ") == "AUTH ballast "+password
		reply := "-NOAUTH Authentication required.\r\n"
		if loggedIn {
			reply = n.answer(key, command)
		}
		if reply != "" {
			_, _ = conn.Write([]byte(reply))
		}
	}
}

func (n *network) answer(key string, command []string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	verb := command[0]
	if verb != "AUTH" && verb != "INFO" {
		n.commands = append(n.commands, key+" "+strings.Join(command, " "))
	}
	replies := n.servers[key][verb]
	if len(replies) == 0 {
		return ok
	}
	if len(replies) > 1 {
		n.servers[key][verb] = replies[1:]
	}
	return replies[0]
}

// wantError requires an error with the given text, or none if that is empty.
func wantError(t testing.TB, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}
