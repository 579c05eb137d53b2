package harness

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Lab is what only the lab offers. Tests that use it are named TestLab…, so that other clusters can leave them out.
type Lab struct {
	env    *Env
	script string
}

// Lab fails the test unless it runs on the lab.
func (e *Env) Lab() Lab {
	e.Helper()
	if !strings.HasPrefix(e.Name(), "TestLab") && !strings.HasPrefix(e.Name(), "Benchmark") {
		e.Fatal("a test that needs the lab must be named TestLab…")
	}
	script := os.Getenv("BALLAST_E2E_LAB")
	if script == "" {
		e.Fatal("this test needs the lab; on another cluster pass -skip '^TestLab'")
	}
	return Lab{e, script}
}

// Image returns the reference of an image in the lab's registry.
func (Lab) Image(name string) string { return labRegistry + "/" + name }

func (l Lab) run(command, node string) {
	l.env.Helper()
	l.env.Step("%s %s", command, node)
	_, err := output(exec.Command(l.script, command, strings.TrimPrefix(node, "node")))
	l.env.Must(err)
}

// RefillVolumes replaces the volumes whose claims are gone, for a test that could use up the pool.
func (l Lab) RefillVolumes() {
	l.env.Helper()
	_, err := output(exec.Command(l.script, "volumes"))
	l.env.Must(err)
}

// AuditEvent is a request as the API server logged it.
type AuditEvent struct {
	Verb       string    `json:"verb"`
	RequestURI string    `json:"requestURI"`
	Received   time.Time `json:"requestReceivedTimestamp"`
	ObjectRef  struct {
		Resource string `json:"resource"`
	} `json:"objectRef"`
}

// Audit returns the requests that the API server has received from an operator since the given time.
// A watch appears twice once it has ended.
func (l Lab) Audit(o *Operator, since time.Time) []AuditEvent {
	l.env.Helper()
	// The API server rotates the log to audit-TIME.jsonl.
	files, err := filepath.Glob(filepath.Join(os.Getenv("LAB_RUN"), "log", "audit*.jsonl"))
	l.env.Must(err)
	var events []AuditEvent
	for _, name := range files {
		file, err := os.Open(name)
		l.env.Must(err)
		for lines := bufio.NewReader(file); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				break // at the end, or at a line that is still being written
			}
			if !bytes.Contains(line, []byte(`"userAgent":"`+o.UserAgent+`"`)) {
				continue
			}
			var event AuditEvent
			if l.env.Must(json.Unmarshal(line, &event)); event.Received.After(since) {
				events = append(events, event)
			}
		}
		l.env.Must(file.Close())
	}
	return events
}

// AllowExpansion has the API server accept larger requests from claims, until the test ends. No volume grows.
// The storage class is shared, so a test that calls it must not be parallel.
func (l Lab) AllowExpansion() {
	l.env.Helper()
	allow := func(value string) {
		l.env.Kubectl("patch", "storageclass", "standard", "-p", `{"allowVolumeExpansion":`+value+`}`)
	}
	allow("true")
	l.env.Cleanup(func() { allow("null") })
}

// AddDisk makes a volume of a class on a loop device, until the test ends. It really has that size.
func (l Lab) AddDisk(name, size, class string) {
	l.env.Helper()
	l.env.Must(l.disk("add", name, size, class))
	l.env.Cleanup(func() { l.env.Must(l.disk("remove", name)) })
}

// GrowDisk does a resizer's work, once no pod has the disk mounted.
func (l Lab) GrowDisk(name, size string) {
	l.env.Helper()
	l.env.Eventually(name+" to grow", func() error { return l.disk("grow", name, size) })
}

func (l Lab) disk(args ...string) error {
	_, err := output(exec.Command(l.script, append([]string{"disk"}, args...)...))
	return err
}
