package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
)

// patch applies the spec's raw template as a strategic merge patch. Nothing has validated the raw
// template yet, so a misspelt field is rejected here rather than silently dropped.
func patch(base corev1.PodTemplateSpec, raw *runtime.RawExtension, at *field.Path) (corev1.PodTemplateSpec, field.ErrorList) {
	if raw == nil || len(raw.Raw) == 0 && raw.Object == nil {
		return base, nil
	}
	merged, err := merge(base, raw)
	return decode(merged, err, at)
}

// decode reads a pod template, or reports the error with which its text came.
func decode(text []byte, err error, at *field.Path) (corev1.PodTemplateSpec, field.ErrorList) {
	var out corev1.PodTemplateSpec
	var unknown []error
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(text, &out)
	}
	if err != nil {
		return out, field.ErrorList{field.Invalid(at, field.OmitValueType{}, err.Error())}
	}
	var errs field.ErrorList
	for _, err := range unknown {
		at, detail := at, "a pod template has no such field"
		if fieldErr, ok := errors.AsType[strictjson.FieldError](err); ok {
			at = at.Child(fieldErr.FieldPath())
			detail = strings.TrimSuffix(detail+"; "+suggestField(fieldErr.FieldPath()), "; ")
		}
		errs = append(errs, field.Forbidden(at, detail))
	}
	return out, errs
}

func merge(base corev1.PodTemplateSpec, raw *runtime.RawExtension) (merged []byte, err error) {
	defer func() { // strategicpatch panics on some shapes, such as an object as a merge key
		if p := recover(); p != nil {
			err = fmt.Errorf("it is not a patch of a pod template: %v", p)
		}
	}()
	original, err := json.Marshal(base)
	if err != nil {
		return nil, err
	}
	changes, err := raw.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatch(original, changes, base)
}
