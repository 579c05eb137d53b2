package fleet

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var pprof = flag.String("pprof", "0", "an address at which the operator serves its profiles while it is measured")

// operator is a process of the built example operator, with its defaults.
type operator struct {
	*server
	cmd     *exec.Cmd
	address string
}

func (s *server) startOperator(flags ...string) *operator {
	s.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	o := &operator{server: s, address: free.Addr().String()}
	s.must(free.Close())

	binary := os.Getenv("BALLAST_E2E_OPERATOR")
	if binary == "" {
		binary = filepath.Join(s.TempDir(), "operator")
		if out, err := exec.Command("go", "-C", root, "build", "-o", binary, "./examples/operator").CombinedOutput(); err != nil {
			s.Fatalf("%v\n%s", err, out)
		}
	}
	o.cmd = exec.Command(binary, append(flags, "--health-probe-bind-address=0", "--metrics-bind-address="+o.address, "--pprof-bind-address="+s.pprof)...)
	o.cmd.Env = append(os.Environ(), "KUBECONFIG="+s.kubeconfig)
	s.must(o.cmd.Start())
	s.Cleanup(o.kill)
	s.eventually("the operator to start", func() bool { return o.metric("controller_runtime_max_concurrent_reconciles") > 0 })
	o.awaitIdle()
	return o
}

func (o *operator) kill() {
	_ = o.cmd.Process.Kill() // it may have been killed before
	_ = o.cmd.Wait()
}

// metric sums the series of that name whose labels hold each of the texts. It is 0 until the operator listens.
func (o *operator) metric(name string, labels ...string) (sum float64) {
	response, err := http.Get("http://" + o.address + "/metrics")
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	o.must(err)
series:
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, name+"{") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue series
			}
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		o.must(err)
		sum += value
	}
	return sum
}

func (o *operator) reconciles() float64 { return o.metric("controller_runtime_reconcile_total") }

// requests counts the watches too, when they begin.
func (o *operator) requests(labels ...string) float64 {
	return o.metric("rest_client_requests_total", labels...)
}

// awaitIdle waits until the operator has neither reconciled nor sent anything for a second.
func (o *operator) awaitIdle() {
	o.Helper()
	last := -1.0
	o.eventually("the operator to be idle", func() bool {
		time.Sleep(time.Second)
		before := last
		last = o.reconciles() + o.requests()
		return last == before && o.metric("controller_runtime_active_workers") == 0
	})
}

// awaitReconciles waits until the operator is idle after that many. While it fills a large cache, it looks idle too.
func (o *operator) awaitReconciles(n int) {
	o.Helper()
	o.eventually("each cluster to be reconciled", func() bool { return o.reconciles() >= float64(n) })
	o.awaitIdle()
}

// cpu is the processor time that the process has used.
func (o *operator) cpu() (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", o.cmd.Process.Pid))
	o.must(err)
	for _, path := range threads {
		text, err := os.ReadFile(path)
		var used time.Duration
		_, scanErr := fmt.Sscan(string(text), &used)
		o.must(cmp.Or(err, scanErr))
		total += used
	}
	return total
}

// memory returns a line of /proc/PID/status, in MiB.
func (o *operator) memory(name string) float64 {
	return o.mebibytes(fmt.Sprintf("/proc/%d/status", o.cmd.Process.Pid), name)
}

// mebibytes returns a line of a file under /proc that counts in KiB.
func (s *server) mebibytes(path, name string) float64 {
	text, err := os.ReadFile(path)
	s.must(err)
	_, rest, _ := strings.Cut(string(text), name+":")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	s.must(err)
	return kib / 1024
}
