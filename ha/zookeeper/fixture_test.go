package zookeeper_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	m0, m1, m2, m3 = "store-zookeeper-0", "store-zookeeper-1", "store-zookeeper-2", "store-zookeeper-3"

	notServing = "This ZooKeeper instance is not currently serving requests\n"
)

var engine = zookeeper.Engine(zookeeper.Options{})

func site(parameters topology.Parameters) ha.Site {
	return ha.Site{Namespace: "prod", Cluster: "store", Members: 3, Current: 3, Component: topology.Component{
		Name: "zookeeper", Engine: "zookeeper", Image: "zookeeper:3.8", Replicas: new(int32(3)),
		Storage: new(resource.MustParse("1Gi")), Parameters: parameters,
	}}
}

func readyPod(ordinal int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("store-zookeeper-%d", ordinal)},
		Status: corev1.PodStatus{
			PodIP:      fmt.Sprintf("2001:db8::%d", ordinal+1),
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}

// read returns a file of testdata. The answers there were captured from ZooKeeper 3.8.0 under the preset.
func read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// server stands in for a member. It speaks the four-letter words, and as much of the client
// protocol as a reconfiguration takes.
type server struct {
	srvr, conf string
	// later are the answers to srvr after the first. The last one is repeated.
	later []string
	// silentOn is a word or "session". The server accepts that, and never answers.
	silentOn string
	// refusal is the error code with which it answers a reconfiguration.
	refusal int32

	mu       sync.Mutex
	requests []string
}

func leader(t testing.TB) *server {
	return &server{srvr: read(t, "leader-srvr.txt"), conf: read(t, "leader-conf.txt")}
}

func follower(t testing.TB) *server { return &server{srvr: read(t, "follower-srvr.txt")} }

// connect returns a connection on which each server is the member of its ordinal. No socket is opened.
func connect(servers ...*server) ha.Conn {
	c := ha.Conn{Site: site(nil), Secret: func(_ context.Context, name, key string) (string, error) { return name + "/" + key, nil }}
	byAddress := map[string]*server{}
	for ordinal, s := range servers {
		c.Pods = append(c.Pods, readyPod(ordinal))
		byAddress["["+c.Pods[ordinal].Status.PodIP+"]:2181"] = s
	}
	c.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		s := byAddress[address]
		if s == nil {
			return nil, fmt.Errorf("dial %s: connection refused", address)
		}
		near, far := net.Pipe()
		go s.serve(far)
		return near, nil
	}
	return c
}

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	head := make([]byte, 4)
	if _, err := io.ReadFull(conn, head); err != nil {
		return
	}
	switch answer, isWord := map[string]string{"srvr": s.nextStatus(), "conf": s.conf}[string(head)]; {
	case s.silentOn == string(head), s.silentOn == "session" && !isWord:
		_, _ = io.Copy(io.Discard, conn)
	case isWord:
		_, _ = io.WriteString(conn, answer)
	default:
		s.session(io.MultiReader(bytes.NewReader(head), conn), conn)
	}
}

func (s *server) nextStatus() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.srvr
	if len(s.later) > 0 {
		s.srvr, s.later = s.later[0], s.later[1:]
	}
	return answer
}

func (s *server) session(in io.Reader, out io.Writer) {
	const getData, reconfig, setAuth, statSize = 4, 16, 100, 68
	readBuffer(in) // the handshake
	_, _ = out.Write(buffer(slices.Concat(number(int32(0)), number(int32(10_000)), number(int64(1)), buffer(make([]byte, 16)))))
	for frame := readBuffer(in); len(frame) > 0; frame = readBuffer(in) {
		request := bytes.NewReader(frame)
		xid, code, body := readNumber[int32](request), int32(0), slices.Concat(buffer([]byte(s.conf)), make([]byte, statSize))
		switch readNumber[int32](request) {
		case setAuth:
			readNumber[int32](request)
			s.note("auth %s %s", readBuffer(request), readBuffer(request))
		case getData:
			s.note("get %s", readBuffer(request))
		case reconfig:
			s.note("reconfig +%s -%s =%s from %x", readBuffer(request), readBuffer(request), readBuffer(request), readNumber[int64](request))
			code = s.refusal
		}
		_, _ = out.Write(buffer(slices.Concat(number(xid), number(int64(1)), number(code), body)))
	}
}

func (s *server) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, fmt.Sprintf(format, args...))
}

func (s *server) heard() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func number[N int32 | int64](n N) []byte {
	out, _ := binary.Append(nil, binary.BigEndian, n) // of a fixed size
	return out
}

func buffer(content []byte) []byte { return append(number(int32(len(content))), content...) }

// readNumber and readBuffer return nothing once the client has hung up.
func readNumber[N int32 | int64](r io.Reader) (n N) {
	_ = binary.Read(r, binary.BigEndian, &n)
	return n
}

func readBuffer(r io.Reader) []byte {
	content, _ := io.ReadAll(io.LimitReader(r, int64(readNumber[int32](r))))
	return content
}
