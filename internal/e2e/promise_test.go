package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

var storeIn = flag.String("store", "", "a folder for the settled clusters of TestLabANewOperatorLeavesASettledClusterAlone, as internal/promise keeps them")

func TestLabANewOperatorLeavesASettledClusterAlone(t *testing.T) {
	t.Parallel()
	t.Run("production", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		operator, c := e.StartOperator(), e.Apply("production.yaml")
		waitBackedUp(c)
		e.Eventually("the backup's Job to be removed", func() error {
			if jobs := e.Kubectl("get", "jobs", "-o", "name"); jobs != "" {
				return fmt.Errorf("there is %s", jobs)
			}
			return nil
		})
		wantLeftAlone(c, operator, "production")
	})
	t.Run("adopted", func(t *testing.T) {
		a, p := plainPatroni(t)
		p.moveUnmanaged(0)
		a.adopt()
		wantLeftAlone(a.Cluster, a.operator, "adopted")
	})
}

func wantLeftAlone(c *harness.Cluster, operator *harness.Operator, name string) {
	c.Helper()
	c.Wait("Ready", "")
	ready := func() error { return c.Is("Ready", "") }
	c.Consistently("Ready", 10*time.Second, ready)
	operator.Kill()
	first := len(operator.Requests())
	operator.Start()
	c.Consistently("no write", 10*time.Second, func() error {
		if sent := operator.RequestsSince(first, harness.Request.IsWrite); len(sent) > 0 {
			return fmt.Errorf("it has sent %v", sent)
		}
		return ready()
	})
	if *storeIn != "" {
		c.Must(storeCluster(c, filepath.Join(*storeIn, name+".jsonl")))
	}
}

// storeCluster writes the owner, and then each object of the namespace that a plan can read.
func storeCluster(c *harness.Cluster, path string) (err error) {
	all, objects := c.Objects(), []*unstructured.Unstructured{c.Object()}
	c.Must(c.Get(c.Name, objects[0]))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if o := all[key]; !slices.Contains([]string{"ControllerRevision", "Endpoints", "EndpointSlice"}, o.GetKind()) {
			objects = append(objects, o)
		}
	}
	var text []byte
	for _, o := range objects {
		o.SetManagedFields(nil)
		line, failed := o.MarshalJSON()
		text, err = append(text, line...), errors.Join(err, failed)
	}
	return errors.Join(err, os.WriteFile(path, text, 0o644))
}
