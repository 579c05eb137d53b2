package render

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Suggest returns a clause that names the known word nearest to a wrong one, or "" if none is near.
func Suggest(wrong string, known []string) string {
	const longest = 256 // no name is longer, and the distance is quadratic
	best, limit := "", min(len(wrong)/3+1, 4)
	for _, word := range slices.Sorted(slices.Values(known)) {
		if len(wrong) > longest || len(word) > longest {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(word)); d <= limit {
			best, limit = word, d-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

var index = regexp.MustCompile(`\[\d+\]`) //nolint:gochecknoglobals // a constant

// suggestField does the same for the last field of a path in a pod template.
func suggestField(path string) string {
	t := reflect.TypeFor[corev1.PodTemplateSpec]()
	for name := range strings.SplitSeq(index.ReplaceAllString(path, ""), ".") {
		fields := jsonFields(t)
		if t = fields[name]; t == nil {
			return Suggest(name, slices.Collect(maps.Keys(fields)))
		}
	}
	return ""
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous {
			maps.Copy(fields, jsonFields(f.Type))
		}
	}
	return fields
}

// validateChoices checks the values that people misspell most. The API server would refuse them
// too, but only after the rest of an edit had been applied.
func validateChoices(pod *corev1.PodSpec, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		oneOf(at.Child("restartPolicy"), pod.RestartPolicy, corev1.RestartPolicyAlways),
		oneOf(at.Child("dnsPolicy"), pod.DNSPolicy, corev1.DNSClusterFirst, corev1.DNSClusterFirstWithHostNet, corev1.DNSDefault, corev1.DNSNone))
	for i, t := range pod.Tolerations {
		errs = append(errs, oneOf(at.Child("tolerations").Index(i).Child("effect"), t.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)...)
	}
	for i, c := range containers(pod) {
		at := at.Child(lo.Ternary(i < len(pod.InitContainers), "initContainers", "containers")).Key(c.Name)
		errs = append(errs, oneOf(at.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)...)
		for j, p := range c.Ports {
			errs = append(errs, oneOf(at.Child("ports").Index(j).Child("protocol"), p.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)...)
		}
	}
	return errs
}

func oneOf[T ~string](at *field.Path, value T, known ...T) field.ErrorList {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(at, value, known)}
}
