package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

//go:embed cluster.yaml
var builtIn []byte

// input is what the demo runs.
type input struct {
	source  string
	cluster *v1alpha1.Cluster
	// others are created before the cluster. skipped describes the objects that are not created.
	others  []client.Object
	skipped []string
	// explain adds line numbers to the spec's errors.
	explain func(field.ErrorList) error
}

func load(names []string, stdin io.Reader) (input, error) {
	file, err := read(names, stdin)
	switch {
	case err != nil:
		return input{}, err
	case len(file.Clusters) == 0:
		return input{}, file.NoCluster()
	case len(file.Clusters) > 1:
		return input{}, fmt.Errorf("%s holds %d Clusters, and the demo runs one", file.Source, len(file.Clusters))
	}
	c := file.Clusters[0]
	for _, obj := range append(file.Others, c.Cluster) {
		makeNew(obj)
	}
	return input{source: file.Source, cluster: c.Cluster, others: file.Others, skipped: file.Skipped, explain: c.Explain}, nil
}

func read(names []string, stdin io.Reader) (manifest.File, error) {
	if len(names) == 0 {
		return manifest.Read("the built-in spec", bytes.NewReader(builtIn))
	}
	return manifest.Open(names[0], stdin)
}

// makeNew removes the metadata that an object exported with kubectl get carries from its original
// cluster.
func makeNew(obj client.Object) {
	obj.SetNamespace(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault))
	obj.SetUID("")
	obj.SetResourceVersion("")
	obj.SetDeletionTimestamp(nil)
	obj.SetFinalizers(nil)
	obj.SetOwnerReferences(nil)
	maps.DeleteFunc(obj.GetAnnotations(), func(key, _ string) bool { return strings.HasPrefix(key, "ballast.dev/") })
}
