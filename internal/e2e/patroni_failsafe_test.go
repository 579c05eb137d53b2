package e2e

import (
	"io"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// relay forwards connections to the API server, except while it is cut.
type relay struct {
	net.Listener
	target string

	mu   sync.Mutex
	cut  bool
	open []net.Conn
}

func (r *relay) serve() {
	for {
		near, err := r.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", r.target)
		if err != nil {
			_ = near.Close()
			continue
		}
		r.mu.Lock()
		r.open = append(r.open, near, far)
		r.closeIfCut()
		r.mu.Unlock()
		pipe := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}
		go pipe(near, far)
		go pipe(far, near)
	}
}

func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = cut
	r.closeIfCut()
}

func (r *relay) closeIfCut() {
	if r.cut {
		for _, conn := range r.open {
			_ = conn.Close()
		}
		r.open = nil
	}
}

// startRelay listens on the API server's own address, for which its certificate is valid.
func startRelay(t *testing.T) *relay {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		t.Fatal(err)
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(server.Hostname(), "0"))
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{Listener: listener, target: server.Host}
	t.Cleanup(func() { _ = r.Close() })
	go r.serve()
	return r
}

// use has the members reach the API server through the relay.
func (r *relay) use(s *topology.Spec) {
	address := r.Addr().(*net.TCPAddr)
	s.Components[0].Env = []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: address.IP.String()},
		{Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(address.Port)},
	}
}

func TestLabWritesGoOnWhileTheAPIServerIsAway(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, ...harness.Edit) *postgres{"3.0": newPostgres, "4.1": newPatroni4} {
		t.Run(name, func(t *testing.T) {
			r := startRelay(t)
			loseTheAPIServer(start(t, r.use), r)
		})
	}
}

func loseTheAPIServer(p *postgres, r *relay) {
	primary := p.primary()
	timeline := p.timeline(primary)
	p.waitPublishedAhead(primary) // a cycle, in which the primary notes who its members are
	pause := p.writer.LongestPause(func() {
		p.Step("cut the members off from the API server")
		r.setCut(true)
		p.Consistently(primary+" to stay the primary", time.Minute, func() error { return p.leads(primary) })
		r.setCut(false)
		p.waitPublishedAhead(primary)
		p.wantPrimary(primary)
	})
	p.Step("writes paused for %v", pause)
	if log := p.Kubectl("logs", primary, "-c", "postgres"); !strings.Contains(log, "because failsafe mode is enabled") || p.timeline(primary) != timeline {
		p.Errorf("%s should have stayed on timeline %d by failsafe mode:\n%s", primary, timeline, log)
	}
}
