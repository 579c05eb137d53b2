package render

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateChoices finds misspelt enum values in a pod spec. The API server would reject them too,
// but only after the rest of an edit had been applied.
func (in Input) validateChoices(pod *corev1.PodSpec) field.ErrorList {
	spec := in.Site.Component
	errs := validateEnums(reflect.ValueOf(spec.Resources), in.Path.Child("resources"))
	if spec.Template == nil || len(errs) > 0 { // the pod has the same resources
		return errs
	}
	return validateEnums(reflect.ValueOf(*pod), in.Path.Child("template", "spec"))
}

// validateEnums checks every enum value and every resource name in v.
func validateEnums(v reflect.Value, at *field.Path) (errs field.ErrorList) {
	switch v.Kind() {
	case reflect.Pointer:
		return validateEnums(v.Elem(), at)
	case reflect.String:
		if known := choicesOf(v.Type().Name()); known != nil && v.String() != "" && !slices.Contains(known, v.String()) {
			return field.ErrorList{field.NotSupported(at, v.String(), known)}
		}
	case reflect.Slice:
		for i := range v.Len() {
			if c, ok := reflect.TypeAssert[corev1.Container](v.Index(i)); ok { // a patch merges these by name
				errs = append(errs, validateEnums(v.Index(i), at.Key(c.Name))...)
			} else {
				errs = append(errs, validateEnums(v.Index(i), at.Index(i))...)
			}
		}
	case reflect.Map:
		resources, _ := reflect.TypeAssert[corev1.ResourceList](v)
		known := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
		for _, name := range slices.Sorted(maps.Keys(resources)) {
			// A PVC template requests storage, and the name of an extended resource has a domain.
			if !slices.Contains(known, name) && name != corev1.ResourceStorage && !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
				errs = append(errs, field.NotSupported(at.Key(string(name)), string(name), known))
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				continue
			}
			switch f := v.Type().Field(i); {
			case f.Anonymous && strings.HasPrefix(f.Tag.Get("json")+",", ","):
				errs = append(errs, validateEnums(v.Field(i), at)...)
			case f.IsExported():
				name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
				errs = append(errs, validateEnums(v.Field(i), at.Child(name))...)
			}
		}
	}
	return errs
}

// choicesOf returns the values of a Kubernetes enum type that are valid in a member's pod.
func choicesOf(typeName string) []string {
	switch typeName {
	case "RestartPolicy":
		return []string{"Always"}
	case "ContainerRestartPolicy":
		return []string{"Always", "Never", "OnFailure"}
	case "DNSPolicy":
		return []string{"ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"}
	case "PullPolicy":
		return []string{"Always", "IfNotPresent", "Never"}
	case "Protocol":
		return []string{"TCP", "UDP", "SCTP"}
	case "URIScheme":
		return []string{"HTTP", "HTTPS"}
	case "TerminationMessagePolicy":
		return []string{"File", "FallbackToLogsOnError"}
	case "ResourceResizeRestartPolicy":
		return []string{"NotRequired", "RestartContainer"}
	case "TaintEffect":
		return []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	case "TolerationOperator":
		return []string{"Equal", "Exists", "Lt", "Gt"}
	case "NodeSelectorOperator":
		return []string{"In", "NotIn", "Exists", "DoesNotExist", "Lt", "Gt"}
	case "LabelSelectorOperator":
		return []string{"In", "NotIn", "Exists", "DoesNotExist"}
	case "UnsatisfiableConstraintAction":
		return []string{"DoNotSchedule", "ScheduleAnyway"}
	case "NodeInclusionPolicy":
		return []string{"Honor", "Ignore"}
	case "PreemptionPolicy":
		return []string{"PreemptLowerPriority", "Never"}
	case "SeccompProfileType", "AppArmorProfileType":
		return []string{"RuntimeDefault", "Localhost", "Unconfined"}
	case "PodFSGroupChangePolicy":
		return []string{"Always", "OnRootMismatch"}
	case "SupplementalGroupsPolicy":
		return []string{"Merge", "Strict"}
	case "PodSELinuxChangePolicy":
		return []string{"MountOption", "Recursive"}
	case "ProcMountType":
		return []string{"Default", "Unmasked"}
	case "MountPropagationMode":
		return []string{"None", "HostToContainer", "Bidirectional"}
	case "RecursiveReadOnlyMode":
		return []string{"Disabled", "IfPossible", "Enabled"}
	case "HostPathType":
		return []string{"Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"}
	case "PersistentVolumeAccessMode":
		return []string{"ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany"}
	case "PersistentVolumeMode":
		return []string{"Filesystem", "Block"}
	default:
		return nil
	}
}
