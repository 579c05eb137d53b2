package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// These limits hold once variables have been expanded. docs/spec.md lists them.
const (
	// maxConfigMapBytes leaves room for keys and metadata in a ConfigMap of 1 MiB.
	maxConfigMapBytes = 900 << 10
	// maxVariableBytes is the most that Linux passes to a program in one variable, with its name.
	maxVariableBytes = 128<<10 - 2
	maxClusterBytes  = 8 << 20
	maxContainers    = 64
	// maxFileErrors is for unknown variables, as each such error lists the known ones.
	maxFileErrors = 8
	// mountBytes is about the memory that one mount takes. Every container mounts every file.
	mountBytes = 128
)

// measure returns the size of the variables and of the expanded files, without expanding anything.
func (in Input) measure(vars map[string]string) (int, field.ErrorList) {
	tooLarge := func(at *field.Path, format string, args ...any) field.ErrorList {
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, fmt.Sprintf(format, args...))}
	}
	var variables, files int
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		size := len(name) + len(vars[name])
		if size > maxVariableBytes {
			return 0, tooLarge(in.Path, "its variable %s would have %d bytes, and no program starts with more than %d", name, size, maxVariableBytes)
		}
		variables += size
	}
	for _, f := range in.Site.Component.Files {
		files += len(f.Content)
		for _, match := range reference.FindAllString(f.Content, -1) {
			if value, known := vars[strings.TrimSuffix(strings.TrimPrefix(match, "$("), ")")]; known {
				files += len(value) - len(match)
			}
		}
	}
	switch {
	case variables > maxConfigMapBytes:
		return 0, tooLarge(in.Path.Child("dependsOn"), "the variables would have %d bytes, and may have %d", variables, maxConfigMapBytes)
	case files > maxConfigMapBytes:
		return 0, tooLarge(in.Path.Child("files"), "with their variables expanded they have %d bytes, and may have %d", files, maxConfigMapBytes)
	case in.SpentBytes+variables+files > maxClusterBytes:
		return 0, tooLarge(in.Path, "with it, the cluster's variables, files and mounts pass %d bytes", maxClusterBytes)
	}
	return variables + files, nil
}
