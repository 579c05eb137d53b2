// Package manifest reads Clusters from files as people save them: YAML or JSON, in UTF-8 or UTF-16,
// with any line endings, as several documents or as a List.
//
// Values mean what they would to kubectl. Each error has its line, its path and, for a misspelling,
// the nearest right name.
package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

// The limits. Kubernetes stores no object of more than 1.5 MiB, and a pod template nests about 15 deep.
const (
	// MaxSize bounds a file, and also what its aliases expand to.
	MaxSize = 8 << 20
	// MaxDepth bounds how deep lists and maps nest.
	MaxDepth = 100
)

// Scheme knows Kubernetes' own kinds, and Cluster.
var Scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(s), v1alpha1.AddToScheme(s)))
	return s
}()

// File is what a file holds. No object has its status.
type File struct {
	// Source names the file in messages.
	Source   string
	Clusters []Cluster
	// Others are the objects of Kubernetes' own kinds.
	Others []client.Object
	// Skipped names the objects of any other kind.
	Skipped []string
}

// Cluster is a Cluster, and where it came from.
type Cluster struct {
	*v1alpha1.Cluster
	// JSON holds just the fields that the file names, which is what kubectl would send.
	JSON []byte

	source string
	lines  map[string]int
}

const wanted = "apiVersion: ballast.dev/v1alpha1, kind: Cluster"

// Open reads the named file, or stdin if the name is "-".
func Open(name string, stdin io.Reader) (File, error) {
	if name == "-" {
		return Read("standard input", stdin)
	}
	f, err := os.Open(name)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	return Read(name, f)
}

// Read reads all of r. It is no error if there is no Cluster; see [File.NoCluster].
func Read(source string, r io.Reader) (File, error) {
	p := parser{file: File{Source: source}, budget: MaxSize}
	text, err := readText(r)
	if err == nil {
		err = eachDocument(text, func(n *yaml.Node) bool {
			p.object(n, schema.GroupVersionKind{}, 0)
			return !p.gaveUp
		})
	}
	if err != nil {
		p.errs = append(p.errs, fmt.Errorf("%s: %w", source, err))
	}
	if len(p.errs) > 0 {
		return File{}, errors.Join(p.errs...)
	}
	return p.file, nil
}

// NoCluster returns the error for a file that should have held a Cluster.
func (f File) NoCluster() error {
	if len(f.Skipped) > 0 {
		return fmt.Errorf("%s holds no Cluster (%s), but %s", f.Source, wanted, f.Skipped[0])
	}
	return fmt.Errorf("%s holds no Cluster (%s)", f.Source, wanted)
}

// Explain turns the errors in a Cluster's spec into one, giving each the line that is nearest to
// its path. It returns nil for none.
func (c Cluster) Explain(list field.ErrorList) error {
	var errs []error
	for _, err := range list[:min(len(list), maxErrors)] {
		path := err.Field
		for c.lines[path] == 0 && path != "" {
			path = path[:max(strings.LastIndexAny(path, ".["), 0)]
		}
		errs = append(errs, fmt.Errorf("%s:%d: %w", c.source, c.lines[path], err))
	}
	if more := len(list) - maxErrors; more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more", c.source, more))
	}
	return errors.Join(errs...)
}

// object takes in a document, or an item of a list. The items of a typed list may lack their kind.
func (p *parser) object(n *yaml.Node, gvk schema.GroupVersionKind, depth int) {
	if n = p.enter(n, depth); n == nil || n.ShortTag() == nullTag {
		return
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			p.object(item, gvk, depth+1)
		}
		return
	}
	if n.Kind != yaml.MappingNode {
		p.fail(n, "", "this is no Kubernetes object; a cluster has %s", wanted)
		return
	}
	entries := p.entries(n, "", depth)
	if version, kind := textOf(entries, "apiVersion"), textOf(entries, "kind"); version != "" || kind != "" || gvk.Empty() {
		if version == "" || kind == "" {
			p.fail(n, "", "apiVersion or kind is missing%s; a cluster has %s", misspeltHeader(entries), wanted)
			return
		}
		gvk = schema.FromAPIVersionAndKind(version, kind)
	}

	items := valueOf(entries, "items")
	if kind, isList := strings.CutSuffix(gvk.Kind, "List"); isList && items != nil {
		if gvk.Kind = kind; kind == "" {
			gvk = schema.GroupVersionKind{}
		}
		p.object(items, gvk, depth+1)
		return
	}
	typed, _ := Scheme.New(gvk)
	if obj, known := typed.(client.Object); known {
		p.decode(n, entries, gvk, obj, depth)
		return
	}
	ours, version := v1alpha1.GroupVersion.String(), textOf(entries, "apiVersion")
	switch {
	case version == ours:
		p.fail(valueOf(entries, "kind"), "kind", "%s is unknown%s", quote(gvk.Kind), cmp.Or(suggestion(gvk.Kind, "Cluster"), `; the only kind is "Cluster"`))
	case version != "" && gvk.Kind == "Cluster" && (gvk.Group == v1alpha1.GroupVersion.Group || gvk.Group == "" || Nearest(version, ours) != ""):
		p.fail(valueOf(entries, "apiVersion"), "apiVersion", "%s is unknown; did you mean %q?", quote(version), ours)
	default:
		p.file.Skipped = append(p.file.Skipped, fmt.Sprintf("a %.64s of %.64s", gvk.Kind, gvk.GroupVersion()))
	}
}

func (p *parser) decode(n *yaml.Node, entries []entry, gvk schema.GroupVersionKind, obj client.Object, depth int) {
	p.lines = map[string]int{"": n.Line}
	before := len(p.errs)
	// A status is not the author's, and a newer operator may have written it.
	value := p.fields(without(entries, "status"), reflect.TypeOf(obj).Elem(), "", depth)
	if len(p.errs) > before || p.gaveUp {
		return
	}
	value["apiVersion"], value["kind"] = gvk.ToAPIVersionAndKind()
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, obj)
	}
	if err != nil {
		p.fail(n, "", "%v", err)
		return
	}
	cluster, isCluster := obj.(*v1alpha1.Cluster)
	if !isCluster {
		p.file.Others = append(p.file.Others, obj)
		return
	}
	c := Cluster{Cluster: cluster, JSON: data, source: p.file.Source, lines: p.lines}
	if err := c.Explain(validateHeader(cluster, value["spec"] != nil)); err != nil {
		p.errs = append(p.errs, err)
	}
	p.file.Clusters = append(p.file.Clusters, c)
}

// validateHeader checks what the API server would, and the planner takes for granted.
func validateHeader(c *v1alpha1.Cluster, hasSpec bool) (errs field.ErrorList) {
	at := field.NewPath("metadata")
	if c.Name == "" {
		errs = append(errs, field.Required(at.Child("name"), ""))
	}
	if problems := validation.IsDNS1123Label(c.Namespace); c.Namespace != "" && len(problems) > 0 {
		errs = append(errs, field.Invalid(at.Child("namespace"), c.Namespace, problems[0]))
	}
	if !hasSpec {
		errs = append(errs, field.Required(field.NewPath("spec"), ""))
	}
	return errs
}

func misspeltHeader(entries []entry) string {
	for _, e := range entries {
		if right := Nearest(e.key, "apiVersion", "kind"); right != "" && right != e.key {
			return fmt.Sprintf(" (for %s, did you mean %q?)", quote(e.key), right)
		}
	}
	return ""
}
