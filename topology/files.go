package topology

import (
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// File is a read-only file in every container of a component, init containers included.
type File struct {
	// Path is absolute.
	// +kubebuilder:validation:Pattern=`^/.*[^/]$`
	Path string `json:"path"`

	// Content is the file's text. $(BALLAST_…) is replaced by the value of that variable, which
	// Ballast provides. Write $$( for a literal $(.
	// +optional
	Content string `json:"content,omitempty"`

	// Live means that the program rereads the file by itself. A change then restarts no member, and
	// reaches the pods within about a minute. The file's directory may hold only live files.
	// +optional
	Live bool `json:"live,omitempty"`
}

// Source is a Secret or a ConfigMap in the cluster's namespace.
type Source struct {
	// Kind is Secret or ConfigMap.
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	Kind string `json:"kind"`

	// Name is the name of the Secret or ConfigMap.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// maxFileBytes leaves room for keys and metadata in a ConfigMap of 1 MiB.
const maxFileBytes = 900 << 10

func (c Component) validateFiles(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	paths, liveDirs, size := map[string]bool{}, map[string]bool{}, 0
	for _, f := range c.Files {
		liveDirs[path.Dir(f.Path)] = liveDirs[path.Dir(f.Path)] || f.Live
		size += len(f.Content)
	}
	for i, f := range c.Files {
		at := at.Child("files").Index(i).Child("path")
		switch {
		case !path.IsAbs(f.Path) || path.Clean(f.Path) != f.Path || f.Path == "/" || strings.HasPrefix(path.Base(f.Path), ".."):
			errs = append(errs, field.Invalid(at, f.Path, `must be the absolute path of a file, with no "..", "." or "//" in it`))
		case f.Live && path.Dir(f.Path) == "/":
			errs = append(errs, field.Invalid(at, f.Path, "a live file needs a directory of its own"))
		case !f.Live && liveDirs[path.Dir(f.Path)]:
			errs = append(errs, field.Invalid(at, f.Path, "its directory holds a live file, and so can hold no other kind"))
		}
		errs = append(errs, unique(paths, f.Path, at)...)
	}
	if size > maxFileBytes {
		errs = append(errs, field.Invalid(at.Child("files"), fmt.Sprintf("%d bytes", size), fmt.Sprintf("must be at most %d bytes in all", maxFileBytes)))
	}
	for i, s := range c.RestartOn {
		at := at.Child("restartOn").Index(i)
		if s.Kind != "Secret" && s.Kind != "ConfigMap" {
			errs = append(errs, field.NotSupported(at.Child("kind"), s.Kind, []string{"Secret", "ConfigMap"}))
		}
		errs = append(errs, invalidForEach(at.Child("name"), s.Name, validation.IsDNS1123Subdomain(s.Name))...)
	}
	return errs
}
