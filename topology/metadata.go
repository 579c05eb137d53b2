package topology

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Metadata is labels and annotations for objects that Ballast creates. The prefix ballast.dev/ is reserved.
type Metadata struct {
	// Labels are added to the objects' own.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are added to the objects' own.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

const reservedPrefix = "ballast.dev/"

func (m Metadata) validate(at *field.Path) field.ErrorList {
	errs := slices.Concat(validateLabels(m.Labels, at.Child("labels")), validateAnnotations(m.Annotations, at.Child("annotations")))
	return append(errs, reservedKeys(m.Annotations, at.Child("annotations"))...)
}

func validateLabels(labels map[string]string, at *field.Path) field.ErrorList {
	errs := reservedKeys(labels, at)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		errs = append(errs, invalidForEach(at, key, validation.IsQualifiedName(key))...)
		errs = append(errs, invalidForEach(at.Key(key), labels[key], validation.IsValidLabelValue(labels[key]))...)
	}
	return errs
}

func validateAnnotations(annotations map[string]string, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		errs = append(errs, invalidForEach(at, key, validation.IsQualifiedName(strings.ToLower(key)))...)
	}
	return errs
}

func reservedKeys(entries map[string]string, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if strings.HasPrefix(key, reservedPrefix) {
			errs = append(errs, field.Invalid(at, key, "the prefix is reserved"))
		}
	}
	return errs
}
