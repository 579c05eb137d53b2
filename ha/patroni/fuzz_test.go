package patroni_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// Whatever a replica and the state say, only the lock's holder is the primary, and amending
// converges.
func FuzzAnnotations(f *testing.F) {
	f.Add(`{"role":"master","state":"running","timeline":9,"xlog_location":-1}`, `[[1,2,"why","when","x"],[1e300]]`, `{"synchronous_mode":"quorum","postgresql":[]}`)
	f.Add(`{"role":"replica","state":"running","tags":{"nofailover":[],"failover_priority":0}}`, `[[]]`, `null`)
	f.Fuzz(func(t *testing.T, status, history, config string) {
		s := load(t, restarted)
		s.annotate(m0, "status", status)
		s.annotate(configName, "history", history)
		s.annotate(configName, "config", config)
		if primary, _ := engine.Interpret(s.Evidence).Primary(); primary.Name != m2 {
			t.Errorf("%q leads", primary.Name)
		}
		s.amend()
		if again := s.amend(); len(again) > 0 {
			t.Errorf("%v are written a second time", again)
		}
	})
}

// An answer is an error or a report, and only a primary's report has followers.
func FuzzProbe(f *testing.F) {
	f.Add("HTTP/1.0 200 OK\r\n\r\n" + `{"role":"primary","state":"running","replication":[{"application_name":"a","state":"streaming"}]}`)
	f.Add("HTTP/1.0 200 OK\r\n\r\n" + `{"role":"replica","state":"running","replication":[{"application_name":"a","state":"streaming"}]}`)
	f.Add("HTTP/1.1 503 No\r\nContent-Length: 9\r\n\r\nshort")
	f.Fuzz(func(t *testing.T, answer string) {
		s := load(t, fresh)
		s.Pods[2].Status.PodIP = "2001:db8::2"
		dial := func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
					_, _ = io.WriteString(far, answer)
				}
			}()
			return near, nil
		}
		r, err := engine.Probe(t.Context(), ha.Conn{Site: s.Site, Pods: s.Pods, Dial: dial}, m2)
		if err != nil && r.Role != "" || (r.Followers != nil) != (r.Role == ha.Primary) {
			t.Errorf("got %+v and %v", r, err)
		}
	})
}

// A value that is accepted reaches Patroni as it was typed, and changes no command.
func FuzzParametersStayText(f *testing.F) {
	for _, value := range []string{`$(HOME) "a": 'b' \n ${c} ` + "`d`", "a\nb: c", "off", ""} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		value = string([]rune(value)) // a spec is UTF-8
		s := load(t, fresh)
		s.Site = site(topology.Parameters{"postgresql.log_line_prefix": value})
		if len(faults(s.Site)) > 0 {
			return
		}
		if s.amend(); s.setting("postgresql", "parameters", "log_line_prefix") != value {
			t.Errorf("Patroni gets %q", s.setting("postgresql", "parameters", "log_line_prefix"))
		}
		with, _ := json.Marshal(engine.Preset(s.Site).Template)
		if without, _ := json.Marshal(engine.Preset(site(nil)).Template); string(with) != string(without) {
			t.Errorf("the template changes: %s", with)
		}
	})
}
