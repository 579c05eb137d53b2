package pulsar

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

func TestMain(m *testing.M) {
	// The harness finds the repository from internal/e2e.
	if err := os.Chdir(".."); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(harness.Main(m))
}

const metadataHook = "zookeeper-aftercreate-.*"

// system is the cluster of pulsar.yaml, and the number of messages that it has acknowledged.
type system struct {
	*harness.Cluster
	sent int
}

// order is two components, of which the first must be there for the second.
type order struct{ first, second string }

var (
	startOrder = []order{
		{"zookeeper", "bookies"}, {"zookeeper", "broker"}, {"bookies", "proxy"}, {"broker", "proxy"}, {"bookies", "bookies-recovery"},
	}
	stopOrder = append(slices.Clone(startOrder), order{"bookies", "broker"})
)

func TestLabPulsar(t *testing.T) {
	e := harness.New(t)
	e.Patience = 15 * time.Minute // nine JVMs start on one small machine
	e.StartOperator()
	history := (&harness.Cluster{Env: e, Name: "pulsar"}).Follow()
	s := &system{Cluster: e.Apply("pulsar.yaml")}
	s.wantMetadataFirst()
	s.reach("Ready")
	changes := history.End()
	s.wantStartedInOrder(changes)
	s.wantBefore(changes, metadataHook, harness.Created, "(bookies|broker)", harness.Created)
	s.produce(500)

	history = s.Follow()
	s.SetStopped(true)
	s.reach("Stopped")
	s.Must(s.HasPods())
	s.wantStoppedInOrder(history.End())

	history = s.Follow()
	s.SetStopped(false)
	s.reach("Ready")
	changes = history.End()
	s.wantStartedInOrder(changes)
	if len(indexes(changes, metadataHook, harness.Created)) > 0 {
		t.Error("the metadata was initialized again")
	}
	s.produce(500)
	s.consumeAll()

	// The hook ends only once bookies-recovery has copied the leaver's ledgers. Without the hook,
	// BookKeeper would also refuse a blank bookie under the leaver's name.
	for _, bookies := range []int{2, 3} {
		s.Step("scale to %d bookies", bookies)
		s.Kubectl("patch", "clusters.ballast.dev", s.Name, "--type=json", "--patch",
			fmt.Sprintf(`[{"op": "replace", "path": "/spec/components/1/replicas", "value": %d}]`, bookies))
		s.reach("Ready")
		s.produce(100)
		s.consumeAll()
	}

	history = s.Follow()
	s.Delete(metav1.DeletePropagationBackground)
	s.WaitDeleted()
	s.wantStoppedInOrder(history.End())
	s.WaitOnly()
}

func (s *system) reach(condition string) {
	s.Helper()
	s.Wait(condition, "")
	for _, pod := range s.Pods() {
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if c.RestartCount > 0 {
				s.Errorf("container %s of %s needed %d restarts", c.Name, pod.Name, c.RestartCount)
			}
		}
	}
}

// wantMetadataFirst waits for the first of ZooKeeper's dependants, and requires that the hook is over by then.
func (s *system) wantMetadataFirst() {
	s.Helper()
	dependant, hook := podsOf("(bookies|broker)"), podsOf(metadataHook)
	var pods []corev1.Pod
	s.Eventually("a bookie or a broker", func() error {
		if pods = s.Pods(); !slices.ContainsFunc(pods, func(p corev1.Pod) bool { return dependant.MatchString(p.Name) }) {
			return s.Is("Ready", "")
		}
		return nil
	})
	for _, pod := range pods {
		if hook.MatchString(pod.Name) && pod.Status.Phase != corev1.PodSucceeded {
			s.Errorf("a dependant has started while %s is %s", pod.Name, pod.Status.Phase)
		}
	}
}

func (s *system) wantStartedInOrder(changes []harness.Change) {
	s.Helper()
	for _, o := range startOrder {
		s.wantBefore(changes, o.first, harness.Ready, o.second, harness.Created)
	}
}

func (s *system) wantStoppedInOrder(changes []harness.Change) {
	s.Helper()
	for _, o := range stopOrder {
		s.wantBefore(changes, o.second, harness.Gone, o.first, harness.Terminating)
	}
}

// wantBefore requires that all pods of first reach one stage before any of second reaches another.
func (s *system) wantBefore(changes []harness.Change, first string, done harness.Stage, second string, begun harness.Stage) {
	s.Helper()
	if a, b := indexes(changes, first, done), indexes(changes, second, begun); len(a) == 0 || len(b) == 0 || slices.Max(a) > slices.Min(b) {
		s.Errorf("%s should be %s before %s is %s: %v", first, done, second, begun, changes)
	}
}

// podsOf matches the pods of the components or hooks that a pattern names.
func podsOf(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^pulsar-` + pattern + `(-\d+)?$`)
}

func indexes(changes []harness.Change, pattern string, stage harness.Stage) (found []int) {
	pods := podsOf(pattern)
	for i, change := range changes {
		if change.Stage == stage && pods.MatchString(change.Pod) {
			found = append(found, i)
		}
	}
	return found
}
