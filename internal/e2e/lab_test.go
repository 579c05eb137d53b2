package e2e

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func TestLabSettledOperatorMakesNoRequest(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	lab := e.Lab()
	metrics := e.FreeAddress()
	p := applyPostgres(e, e.StartOperator("--metrics-bind-address="+metrics))
	primary := p.waitServing()

	// provoke has the operator reconcile, so that its silence means something.
	pokes := 0
	provoke := func() {
		for range 3 {
			var before int
			p.Eventually("metrics", func() (err error) { before, err = reconciles(metrics); return err })
			pokes++
			p.Annotate("example.com/poke", strconv.Itoa(pokes))
			p.Kubectl("label", "--overwrite", "statefulset/"+workload, "service/"+workload, "example.com/poke="+strconv.Itoa(pokes))
			p.Eventually("a reconcile", func() error {
				now, err := reconciles(metrics)
				if err == nil && now == before {
					return errors.New("there was none")
				}
				return err
			})
		}
	}
	wantSilence := func(d time.Duration) {
		since := time.Now()
		provoke()
		time.Sleep(d) // Patroni goes on renewing its lock, and its members on publishing their positions
		if events := lab.Audit(p.operator, since); len(events) > 0 {
			t.Fatalf("the settled operator made requests: %+v", events)
		}
	}
	wantSilenceAfterRestart := func(d time.Duration) {
		p.operator.Kill()
		since := time.Now()
		p.operator.Start()
		provoke()
		events := lab.Audit(p.operator, since)
		if len(events) == 0 {
			t.Fatal("the audit log does not show the operator at all")
		}
		for _, event := range events {
			discovery := event.ObjectRef.Resource == ""
			fillsCache := event.Verb == "watch" || event.Verb == "list" && strings.Contains(event.RequestURI, "resourceVersion=0")
			mayReadNodes := event.RequestURI == "/api/v1/nodes?limit=1" // asked once, before it watches them
			if !discovery && !fillsCache && !mayReadNodes {
				t.Errorf("the restarted operator did more than fill its cache: %+v", event)
			}
		}
		wantSilence(d)
	}

	p.waitQuiet()
	wantSilence(12 * time.Second)
	wantSilenceAfterRestart(12 * time.Second)

	p.stop(primary)
	p.waitQuiet()
	wantSilenceAfterRestart(2 * time.Second)
}

// waitQuiet lets the operator finish the reconcile whose status the test has just seen, and send its events.
func (p *postgres) waitQuiet() {
	p.Helper()
	p.Eventually("the operator to fall quiet", p.idle)
}

// idle returns nil if the operator has made no request for two seconds.
func (p *postgres) idle() error {
	requests := p.operator.Requests()
	if last := requests[len(requests)-1]; time.Since(last.Time) < 2*time.Second {
		return fmt.Errorf("the operator's last request is %v", last)
	}
	return nil
}

func reconciles(address string) (int, error) {
	return counter(address, "controller_runtime_reconcile_total")
}

// counter sums the series of one of the metrics that an operator serves.
func counter(address, name string) (total int, err error) {
	response, err := direct.Get("http://" + address + "/metrics")
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	for _, match := range regexp.MustCompile(`(?m)^`+name+`\{.*\} (\d+)$`).FindAllSubmatch(text, -1) {
		n, _ := strconv.Atoi(string(match[1])) // the pattern admits only digits
		total += n
	}
	return total, err
}

func onePerNode(s *topology.Spec) {
	s.Components[0].Template = &runtime.RawExtension{Raw: []byte(`{"spec": {"affinity": {"podAntiAffinity": {
		"requiredDuringSchedulingIgnoredDuringExecution": [{
			"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"ballast.dev/component": "postgres"}}
		}]
	}}}}`)}
}
