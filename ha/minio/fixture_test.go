package minio_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
)

// The states of a drive, as RELEASE.2025-01-20 lists them. An empty drive goes through offline, healing and healed.
const (
	ok      = `"state": "ok"`
	offline = `"state": "offline"`
	healing = ok + `, "healing": true, "heal_info": {"finished": false}`
	healed  = ok + `, "heal_info": {"finished": true}`
	// formatted is the first second of healing, which MinIO's cached flag misses.
	formatted = ok + `, "heal_info": {"finished": false}`
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// server stands in for a member.
type server struct {
	// drives are the states of all the drives, as this member sees them.
	drives []string
	// noQuorum answers 503 to everything. frozen answers nothing.
	noQuorum, frozen bool
	// noRoot refuses the admin API.
	noRoot bool
	// garbled is the answer from the admin API, if it is set.
	garbled string
}

// agreeing returns a member for each drive, all of which see the same.
func agreeing(drives ...string) []*server {
	var servers []*server
	for range drives {
		servers = append(servers, &server{drives: drives})
	}
	return servers
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, own int) {
	w.Header().Set("Date", now.Format(http.TimeFormat))
	signed := strings.Contains(r.Header.Get("Authorization"), "Credential=username/") && len(r.Header.Get("X-Amz-Content-Sha256")) == 64
	switch path := r.URL.RequestURI(); {
	case s.noQuorum:
		w.WriteHeader(http.StatusServiceUnavailable)
	case path == "/minio/health/cluster/read":
	case path == "/minio/health/cluster?maintenance=true":
		for i, state := range s.drives {
			if i != own && state == healing {
				w.Header().Set("X-Minio-Healing-Drives", "1")
			}
		}
		if len(s.drives) < 3 || w.Header().Get("X-Minio-Healing-Drives") != "" {
			w.WriteHeader(http.StatusPreconditionFailed)
		}
	case path != "/minio/admin/v3/storageinfo" || !signed || s.noRoot:
		w.WriteHeader(http.StatusForbidden)
	default:
		_, _ = io.WriteString(w, cmp.Or(s.garbled, s.storageInfo()))
	}
}

func (s *server) storageInfo() string {
	var disks []string
	for i, state := range s.drives {
		endpoint := fmt.Sprintf("http://store-minio-%d.store-minio-headless:9000/data/drive", i)
		if len(s.drives) == 1 {
			endpoint = "/data/drive"
		}
		if state != offline {
			state += fmt.Sprintf(`, "uuid": "uuid-%d"`, i)
		}
		disks = append(disks, fmt.Sprintf(`{"endpoint": %q, %s, "pool_index": 0, "set_index": 0, "disk_index": %d}`, endpoint, state, i))
	}
	return `{"Disks": [` + strings.Join(disks, ",") + `]}`
}

// connect returns a connection on which each server is the member of its ordinal, and has been ready for
// an hour. A nil one refuses connections. No socket is opened.
func connect(servers ...*server) ha.Conn {
	c := ha.Conn{Site: site(int32(len(servers))), Secret: func(_ context.Context, _, key string) (string, error) { return key, nil }}
	c.Site.Component.Storage = new(resource.MustParse("1Gi"))
	ordinals := map[string]int{}
	for i := range servers {
		name, address := fmt.Sprint("store-minio-", i), fmt.Sprint("2001:db8::", i+1)
		ordinals["["+address+"]:9000"] = i
		c.Pods = append(c.Pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: address, Conditions: []corev1.PodCondition{
				{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-time.Hour))},
			}},
		})
	}
	c.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		own, known := ordinals[address]
		if !known || servers[own] == nil {
			return nil, errors.New("connection refused")
		}
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			request, err := http.ReadRequest(bufio.NewReader(far))
			if err != nil || servers[own].frozen {
				_, _ = io.Copy(io.Discard, far)
				return
			}
			w := httptest.NewRecorder()
			servers[own].serve(w, request, own)
			_ = w.Result().Write(far)
		}()
		return near, nil
	}
	return c
}

// observe probes the members that a new engine asks for, as Ballast does, and has it interpret the reports.
func observe(ctx context.Context, c ha.Conn) ha.Group {
	engine := minio.Engine(minio.Options{})
	e := ha.Evidence{Site: c.Site, Pods: c.Pods, Reports: map[string]ha.Report{}}
	for _, member := range engine.Interpret(e).Ask {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		r, err := engine.Probe(ctx, c, member)
		if cancel(); err != nil {
			r = ha.Report{Err: err.Error()}
		}
		e.Reports[member] = r
	}
	return engine.Interpret(e)
}
