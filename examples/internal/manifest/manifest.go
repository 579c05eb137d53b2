// Package manifest reads Clusters from files as kubectl does: YAML or JSON, in UTF-8 or in UTF-16 with a
// byte order mark, as several documents or as a List.
//
// Kubernetes' own libraries turn the text into values, and decode those strictly. This package adds what
// their errors lack: the line, the path and, for a misspelling, the nearest right name.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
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

	maxErrors = 20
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

	at position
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
	p := parser{file: File{Source: source}, bytesLeft: MaxSize}
	text, err := readText(r)
	if err == nil {
		err = p.readDocuments(text)
	}
	if err != nil {
		p.errs = append(p.errs, fmt.Errorf("%s: %w", source, err))
	}
	if p.gaveUp() {
		p.errs = append(p.errs[:maxErrors], errors.New("there may be more errors"))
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
		errs = append(errs, fmt.Errorf("%s: %w", c.at.find(err.Field), err))
	}
	if more := len(list) - maxErrors; more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more", c.at.source, more))
	}
	return errors.Join(errs...)
}

// parser turns one file into objects, and collects what is wrong with them.
type parser struct {
	file File
	errs []error
	// bytesLeft is how much more the file may expand to.
	bytesLeft int
}

// fail records an error in the field at a path below a position.
func (p *parser) fail(at position, path, format string, args ...any) {
	p.errs = append(p.errs, at.find(path).errorf(path, format, args...))
}

func (p *parser) gaveUp() bool { return len(p.errs) >= maxErrors }
