package harness

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Operator is the built example operator, confined to the test's namespace. It reaches the API server through its Proxy.
type Operator struct {
	*Proxy

	env    *Env
	binary string
	flags  []string
	log    *os.File

	mu      sync.Mutex
	process *process // nil while it is down
	closed  bool
}

type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// StartOperator starts an operator process. The flags override the defaults. A test may start several.
func (e *Env) StartOperator(flags ...string) *Operator {
	e.Helper()
	return e.startOperator(suite.operator, flags)
}

func (e *Env) startOperator(binary string, flags []string) *Operator {
	e.Helper()
	dir, err := os.MkdirTemp("", "ballast-operator")
	e.Must(err)
	o := &Operator{env: e, binary: binary, flags: append([]string{
		"--namespace=" + e.Namespace, "--health-probe-bind-address=0", "--metrics-bind-address=0",
	}, flags...)}
	o.log, err = os.Create(filepath.Join(dir, "log"))
	e.Must(err)
	o.Proxy, err = newProxy(fmt.Sprintf("operator-%d/%s", len(e.operators)+1, e.Namespace), e.checkRecordWrite)
	e.Must(err)
	e.operators = append(e.operators, o)
	o.Start()
	return o
}

// FreeAddress returns one on the loopback interface for an operator to listen on.
func (e *Env) FreeAddress() string {
	e.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	e.Must(err)
	e.Must(listener.Close())
	return listener.Addr().String()
}

// Start starts a fresh process after Kill.
func (o *Operator) Start() {
	o.env.Helper()
	o.env.Step("start the operator")
	o.env.Must(o.start())
}

func (o *Operator) start() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil
	}
	kubeconfig := filepath.Join(filepath.Dir(o.log.Name()), "kubeconfig")
	if err := o.admit(rand.Text(), kubeconfig); err != nil {
		return err
	}
	p := &process{cmd: exec.Command(o.binary, o.flags...), done: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	p.cmd.Stdout, p.cmd.Stderr = o.log, o.log
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait() // exited reports the state
		close(p.done)
	}()
	o.process = p
	return nil
}

// Kill ends the process with SIGKILL. Requests that the proxy still holds never arrive.
func (o *Operator) Kill() {
	o.env.Helper()
	o.env.Step("kill the operator")
	o.kill()
}

func (o *Operator) kill() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.process == nil {
		return
	}
	o.revoke()
	_ = o.process.cmd.Process.Kill() // fails only if it has ended already
	<-o.process.done
	o.process = nil
}

// CrashAfterEachWrite kills and restarts the operator whenever the API server accepts one of its writes, before it hears so.
// No process then takes more than one step, so every step is followed by a crash.
// The function returned counts the crashes so far.
func (o *Operator) CrashAfterEachWrite() (crashes func() int) {
	var (
		turn sync.Mutex // a stage's writes are parallel, and only one may get through
		n    int
	)
	o.Intercept(func(r Request, forward func() bool) {
		if !r.IsWrite() {
			forward()
			return
		}
		turn.Lock()
		defer turn.Unlock()
		if forward() {
			n++
			o.kill()
			if err := o.start(); err != nil {
				o.env.Errorf("restarting the operator: %v", err)
			}
		}
	})
	return func() int {
		turn.Lock()
		defer turn.Unlock()
		return n
	}
}

// PeakMiB returns the most memory that the running process has had.
func (o *Operator) PeakMiB() float64 {
	o.env.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", o.process.cmd.Process.Pid))
	o.env.Must(err)
	var kib float64
	_, rest, _ := strings.Cut(string(text), "VmHWM:")
	_, err = fmt.Sscan(rest, &kib)
	o.env.Must(err)
	return kib / 1024
}

// exited returns an error if the process has ended without being killed.
func (o *Operator) exited() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.process == nil {
		return nil
	}
	select {
	case <-o.process.done:
		return fmt.Errorf("the operator ended by itself: %v", o.process.cmd.ProcessState)
	default:
		return nil
	}
}

func (o *Operator) close() {
	if err := o.exited(); err != nil {
		o.env.Error(err)
	}
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.kill()
	o.shutDown()
	_ = o.log.Close()
	// Registered during the test's cleanup, this runs after the dump has read the log.
	o.env.Cleanup(func() { _ = os.RemoveAll(filepath.Dir(o.log.Name())) })
}
