package ballast_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// Database stands for the reader's own kind.
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec struct {
		Image   string            `json:"image"`
		Size    resource.Quantity `json:"size"`
		Stopped bool              `json:"stopped,omitempty"`
	} `json:"spec"`
	Status topology.Status `json:"status,omitzero"`
}

func (db *Database) DeepCopyObject() runtime.Object {
	out := *db
	out.ObjectMeta, out.Spec.Size, out.Status = *db.ObjectMeta.DeepCopy(), db.Spec.Size.DeepCopy(), *db.Status.DeepCopy()
	return &out
}

func setup(mgr ctrl.Manager) error {
	return reconciler.For(mgr,
		func(_ context.Context, db *Database) (lifecycle.Desired, error) {
			return lifecycle.Desired{Spec: topology.Spec{
				Stopped: db.Spec.Stopped,
				Components: []topology.Component{{
					Name: "postgres", Engine: "patroni", Image: db.Spec.Image, Replicas: new(int32(3)), Storage: &db.Spec.Size,
				}},
			}}, nil
		},
		func(db *Database) *topology.Status { return &db.Status },
		reconciler.Options{Planner: lifecycle.Planner{Engines: []ha.Engine{patroni.Engine(patroni.Options{})}}})
}

var _ = setup

// read returns a file's text with Unix line endings, however Git checked it out.
func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheReadmesCodeIsThisFiles(t *testing.T) {
	blocks := strings.Split(read(t, "README.md"), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("README.md has no Go")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(read(t, "readme_test.go"), "\n\n"+code+"\n") {
			t.Errorf("readme_test.go does not have this, so nothing compiles it:\n%s", code)
		}
	}
}
