package topology

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A StatefulSet's name goes into a 63-character pod label, followed by an 11-character hash.
const maxWorkloadName = 52

// Validate returns every error in the spec of the named cluster that needs no engine to find.
// Errors are reported under at, the path of the spec in its resource. For a spec that is too large, it
// returns only the limits that are passed.
func (s Spec) Validate(cluster string, at *field.Path) field.ErrorList {
	if errs := s.validateLimits(at); len(errs) > 0 {
		return errs
	}
	errs := invalidForEach(field.NewPath("metadata", "name"), cluster, validation.IsDNS1035Label(cluster))
	if !s.TerminationPolicy.Known() {
		errs = append(errs, field.NotSupported(at.Child("terminationPolicy"), s.TerminationPolicy,
			[]TerminationPolicy{DoNotTerminate, Halt, Delete, WipeOut}))
	}
	if known := []CordonPolicy{CordonIgnore, CordonSwitchover}; s.CordonPolicy != "" && !slices.Contains(known, s.CordonPolicy) {
		errs = append(errs, field.NotSupported(at.Child("cordonPolicy"), s.CordonPolicy, known))
	}
	if d := s.ProgressDeadline; d != nil && d.Duration <= 0 {
		errs = append(errs, field.Invalid(at.Child("progressDeadline"), d.Duration.String(), "must be positive"))
	}
	for i, w := range s.MaintenanceWindows {
		errs = append(errs, w.validate(at.Child("maintenanceWindows").Index(i))...)
	}
	errs = slices.Concat(errs, s.Images.Validate(at.Child("images")), s.CommonMetadata.validate(at.Child("commonMetadata")))

	external, at := at.Child("external"), at.Child("components")
	if len(s.Components) == 0 {
		return append(errs, field.Required(at, "a cluster needs at least one component"))
	}
	names := map[string]bool{}
	for i, c := range s.Components {
		errs = append(errs, unique(names, c.Name, at.Index(i).Child("name"))...)
		errs = append(errs, c.validate(cluster, at.Index(i))...)
	}
	for i, c := range s.Components {
		for _, suffix := range []string{"-replicas", "-headless"} {
			if base, ok := strings.CutSuffix(c.Name, suffix); ok && names[base] && c.Names == (ObjectNames{}) {
				errs = append(errs, field.Invalid(at.Index(i).Child("name"), c.Name,
					fmt.Sprintf("its Service would have the same name as one of component %q", base)))
			}
		}
	}
	return slices.Concat(errs, s.validateExternal(names, external), s.validateGraph(at))
}

func (c Component) validate(cluster string, at *field.Path) field.ErrorList {
	errs := invalidForEach(at.Child("name"), c.Name, validation.IsDNS1123Label(c.Name))
	switch name := c.NamesIn(cluster, "").Workload(); {
	case len(name) <= maxWorkloadName:
	case c.Names.StatefulSet != "":
		errs = append(errs, field.Invalid(at.Child("names", "statefulSet"), name, validation.MaxLenError(maxWorkloadName)))
	default:
		errs = append(errs, field.Invalid(at.Child("name"), c.Name,
			fmt.Sprintf("the StatefulSet's name %q would be longer than %d characters", name, maxWorkloadName)))
	}
	if c.Size() < 1 || c.Size() > maxReplicas {
		errs = append(errs, field.Invalid(at.Child("replicas"), c.Size(),
			fmt.Sprintf("must be from 1 to %d; to run no pod, set stopped", maxReplicas)))
	}
	if c.Image != strings.TrimSpace(c.Image) {
		errs = append(errs, field.Invalid(at.Child("image"), c.Image, "must not begin or end with white space"))
	}
	return slices.Concat(errs, optionalName(at.Child("credentialsSecret"), c.CredentialsSecret), validateEnv(c.Env, at.Child("env")), validateResources(c.Resources, at.Child("resources")), c.validatePorts(at.Child("ports")),
		c.validateServices(cluster, at.Child("services")), c.validateVolumes(at), c.validateFiles(at),
		c.validateRoleLabel(at.Child("roleLabel")), c.validateHooks(at.Child("hooks")), c.HelperMetadata.validate(at.Child("helperMetadata")),
		c.Names.validate(at.Child("names")), c.validateOwnTemplate(at), c.TLS.validate(at.Child("tls")), c.validateBackups(at))
}

func validateEnv(env []corev1.EnvVar, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, v := range env {
		errs = append(errs, invalidForEach(at.Index(i).Child("name"), v.Name, validation.IsRelaxedEnvVarName(v.Name))...)
		if v.Value != "" && v.ValueFrom != nil {
			errs = append(errs, field.Forbidden(at.Index(i).Child("valueFrom"), "may not be set together with value"))
		}
	}
	return errs
}

func validateResources(r corev1.ResourceRequirements, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for name, request := range r.Requests {
		if limit, ok := r.Limits[name]; ok && request.Cmp(limit) > 0 {
			errs = append(errs, field.Invalid(at.Child("requests").Key(string(name)), request.String(),
				"must not exceed the limit of "+limit.String()))
		}
	}
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	return errs
}

func (c Component) validatePorts(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	names, protocols := map[string]bool{}, []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}
	for i, p := range c.Ports {
		at := at.Index(i)
		errs = append(errs, invalidForEach(at.Child("name"), p.Name, validation.IsValidPortName(p.Name))...)
		errs = append(errs, unique(names, p.Name, at.Child("name"))...)
		errs = append(errs, invalidForEach(at.Child("port"), p.Port, validation.IsValidPortNum(int(p.Port)))...)
		if p.Protocol != "" && !slices.Contains(protocols, p.Protocol) {
			errs = append(errs, field.NotSupported(at.Child("protocol"), p.Protocol, protocols))
		}
	}
	return errs
}

func (c Component) validateVolumes(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	names := map[string]bool{DataVolume: c.Storage != nil}
	if c.Storage != nil && c.Storage.Sign() <= 0 {
		errs = append(errs, field.Invalid(at.Child("storage"), c.Storage.String(), "must be positive"))
	}
	for i, v := range c.Volumes {
		at := at.Child("volumes").Index(i)
		errs = append(errs, invalidForEach(at.Child("name"), v.Name, validation.IsDNS1123Label(v.Name))...)
		errs = append(errs, unique(names, v.Name, at.Child("name"))...)
		if v.Size.Sign() <= 0 {
			errs = append(errs, field.Invalid(at.Child("size"), v.Size.String(), "must be positive"))
		}
		if v.MountPath != "" && !path.IsAbs(v.MountPath) {
			errs = append(errs, field.Invalid(at.Child("mountPath"), v.MountPath, "must be an absolute path"))
		}
	}
	return errs
}

// invalidForEach turns the messages of a Kubernetes validation function into field errors.
func invalidForEach[T string | int32](at *field.Path, value T, messages []string) field.ErrorList {
	var errs field.ErrorList
	for _, m := range messages {
		errs = append(errs, field.Invalid(at, value, m))
	}
	return errs
}

func unique(seen map[string]bool, name string, at *field.Path) field.ErrorList {
	if seen[name] {
		return field.ErrorList{field.Duplicate(at, name)}
	}
	seen[name] = true
	return nil
}
