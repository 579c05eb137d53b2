package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(s), v1alpha1.AddToScheme(s)))
	return s
}()

// manifest is what a file holds.
type manifest struct {
	source  string
	cluster *v1alpha1.Cluster
	// others are created before the cluster.
	others []client.Object
}

const wanted = "apiVersion: ballast.dev/v1alpha1, kind: Cluster"

func parse(source string, r io.Reader) (manifest, error) {
	m, documents := manifest{source: source}, utilyaml.NewYAMLReader(bufio.NewReader(r))
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = m.add(document)
		}
		if err != nil {
			return m, fmt.Errorf("%s, document %d: %w", source, n, err)
		}
	}
	if m.cluster == nil {
		return m, fmt.Errorf("%s holds no Cluster (%s)", source, wanted)
	}
	return m, nil
}

func (m *manifest) add(document []byte) error {
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil || string(data) == "null" { // null: only comments
		return err
	}
	var kind metav1.TypeMeta
	switch {
	case json.Unmarshal(data, &kind) != nil:
		return fmt.Errorf("this is no Kubernetes object; a cluster has %s", wanted)
	case kind.APIVersion == "" || kind.Kind == "":
		return fmt.Errorf("apiVersion or kind is missing; a cluster has %s", wanted)
	case !scheme.Recognizes(kind.GroupVersionKind()):
		return fmt.Errorf("the kind %s of %s is unknown; a cluster has %s", kind.Kind, kind.APIVersion, wanted)
	}
	decoded, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode(data, nil, nil)
	if err != nil {
		return err
	}
	obj, ok := decoded.(client.Object)
	if !ok {
		return fmt.Errorf("a %s cannot be created; give each object a document of its own", kind.Kind)
	}
	// What kubectl get printed is welcome too.
	obj.SetResourceVersion("")
	if obj.GetNamespace() == "" {
		obj.SetNamespace(metav1.NamespaceDefault)
	}
	switch cluster, ok := obj.(*v1alpha1.Cluster); {
	case !ok:
		m.others = append(m.others, obj)
	case m.cluster != nil:
		return errors.New("this is a second Cluster, and the demo runs one")
	default:
		m.cluster = cluster
	}
	return nil
}
