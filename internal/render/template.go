package render

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// template returns the pod template, with the variables and the files that Ballast adds.
func (in Input) template(vars map[string]string) (corev1.PodTemplateSpec, fileMaps, field.ErrorList) {
	build := in.overPreset
	if in.Site.Component.OwnTemplate {
		build = in.ownTemplate
	}
	t, errs, usable := build()
	if n := len(containers(&t.Spec)); n > maxContainers {
		return corev1.PodTemplateSpec{}, fileMaps{}, append(errs, field.TooMany(in.Path.Child("template", "spec", "containers"), n, maxContainers))
	}
	if !usable {
		return t, fileMaps{}, errs
	}
	if in.Sources != "" {
		t.Annotations = objects.Merged(t.Annotations, map[string]string{objects.Sources: in.Sources})
	}
	if in.wired() {
		in.injectVariables(&t)
	}
	in.mountTLS(&t)
	in.mountArchive(&t)
	files, fileErrs := in.files(&t.Spec, objects.Merged(vars, in.tlsVariables()))
	return t, files, slices.Concat(errs, fileErrs, in.validate(&t))
}

// overPreset merges the spec's fields over the preset, and the spec's raw template over both.
func (in Input) overPreset() (_ corev1.PodTemplateSpec, errs field.ErrorList, usable bool) {
	spec, t := in.Site.Component, in.Preset.Template.DeepCopy()
	t.Labels = objects.Merged(t.Labels, in.Site.Names().Labels())
	if t.Spec.EnableServiceLinks == nil { // engines read variables that a Service's name can produce
		t.Spec.EnableServiceLinks = new(false)
	}
	if containerNamed(&t.Spec, spec.Name) == nil {
		t.Spec.Containers = slices.Insert(t.Spec.Containers, 0, corev1.Container{Name: spec.Name})
	}
	main := containerNamed(&t.Spec, spec.Name)
	in.setFields(main)
	errs = in.openPorts(main)
	in.mountVolumes(&t.Spec, main)

	patched, patchErrs := patch(*t, spec.Template, in.Path.Child("template"))
	if len(patchErrs) > 0 {
		return *t, append(errs, patchErrs...), false
	}
	return patched, errs, true
}

// ownTemplate puts the spec's fields over its raw template, and adds only the component's labels.
func (in Input) ownTemplate() (t corev1.PodTemplateSpec, errs field.ErrorList, usable bool) {
	spec, at := in.Site.Component, in.Path.Child("template")
	if spec.Template == nil {
		return t, nil, false // the spec's validation reports it
	}
	text, err := spec.Template.MarshalJSON()
	if t, errs = decode(text, err, at); len(errs) > 0 {
		return corev1.PodTemplateSpec{}, errs, false
	}
	main := containerNamed(&t.Spec, spec.Name)
	if main == nil {
		return t, field.ErrorList{field.Invalid(in.Path.Child("name"), spec.Name, "must be the name of the template's main container")}, false
	}
	in.setFields(main)
	t.Labels = objects.Merged(t.Labels, in.Site.Names().Labels())
	if in.ValidateTemplate != nil {
		errs = in.ValidateTemplate(*main.DeepCopy(), at.Child("spec", "containers").Key(main.Name))
	}
	return t, append(errs, in.openPorts(main.DeepCopy())...), true // the ports are only for the Services
}

func (in Input) setFields(main *corev1.Container) {
	spec := in.Site.Component.DeepCopy()
	main.Image = cmp.Or(spec.Image, main.Image)
	if len(spec.Command) > 0 {
		main.Command, main.Args = spec.Command, nil
	}
	if len(spec.Resources.Limits)+len(spec.Resources.Requests)+len(spec.Resources.Claims) > 0 {
		main.Resources = spec.Resources
	}
	for _, v := range spec.Env {
		setEnv(main, v)
	}
}

func containerNamed(pod *corev1.PodSpec, name string) *corev1.Container {
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &pod.Containers[i]
	}
	return nil
}

// setEnv sets a variable. It replaces an existing one in place, because later ones may refer to it.
func setEnv(c *corev1.Container, v corev1.EnvVar) {
	if i := slices.IndexFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == v.Name }); i >= 0 {
		c.Env[i] = v
		return
	}
	c.Env = append(c.Env, v)
}

func (in Input) openPorts(main *corev1.Container) field.ErrorList {
	var errs field.ErrorList
	ports := in.ports()
	for i, p := range ports {
		clash := slices.IndexFunc(ports[:i], func(q topology.Port) bool { return q.Name == p.Name || q.Port == p.Port && q.Protocol == p.Protocol })
		if own := i - len(in.Preset.Ports); clash >= 0 && own >= 0 {
			errs = append(errs, field.Invalid(in.Path.Child("ports").Index(own), p.Name,
				fmt.Sprintf("has the name or the number of port %s (%d)", ports[clash].Name, ports[clash].Port)))
		}
		if !slices.ContainsFunc(main.Ports, func(q corev1.ContainerPort) bool {
			return q.ContainerPort == p.Port && cmp.Or(q.Protocol, corev1.ProtocolTCP) == p.Protocol
		}) {
			main.Ports = append(main.Ports, corev1.ContainerPort{Name: p.Name, ContainerPort: p.Port, Protocol: p.Protocol})
		}
	}
	return errs
}

func (in Input) mountVolumes(pod *corev1.PodSpec, main *corev1.Container) {
	volumes := slices.Clone(in.Site.Component.AllVolumes())
	if in.Preset.DataPath != "" && !slices.ContainsFunc(volumes, func(v topology.Volume) bool { return v.Name == topology.DataVolume }) {
		volumes = append(volumes, topology.Volume{Name: topology.DataVolume})
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: topology.DataVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	for _, v := range volumes {
		at := cmp.Or(v.MountPath, "/"+v.Name)
		if v.Name == topology.DataVolume {
			at = cmp.Or(v.MountPath, in.Preset.DataPath, at)
		}
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: v.Name, MountPath: at})
	}
}

// validate finds mistakes that the API server accepts in a StatefulSet, but that would make every
// pod invalid or wrongly labelled.
func (in Input) validate(t *corev1.PodTemplateSpec) field.ErrorList {
	spec, at := in.Site.Component, in.Path.Child("template")
	errs := in.validateChoices(&t.Spec)
	labels := in.Site.Names().Labels()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if t.Labels[key] != labels[key] {
			errs = append(errs, field.Forbidden(at.Child("metadata", "labels").Key(key), "it selects the members, and cannot change"))
		}
	}
	if key := in.Preset.Roles.Key; key != "" && !spec.OwnTemplate && t.Labels[key] != in.Preset.Template.Labels[key] {
		errs = append(errs, field.Forbidden(at.Child("metadata", "labels").Key(key), "members publish their role in it"))
	}
	if containerNamed(&t.Spec, spec.Name) == nil {
		errs = append(errs, field.Required(at.Child("spec", "containers"), fmt.Sprintf("the main container, %q, cannot be removed", spec.Name)))
	}

	volumes := map[string]bool{}
	for _, v := range t.Spec.Volumes {
		volumes[v.Name] = true
	}
	for i, v := range spec.AllVolumes() {
		if volumes[v.Name] && !spec.OwnTemplate { // there, the PVC replaces it
			errs = append(errs, field.Invalid(in.volumePath(i), v.Name, "the pod template has a volume of this name"))
		}
		volumes[v.Name] = true
		if v.Name == topology.DataVolume && in.Preset.DataPath != "" && v.MountPath != "" && path.Clean(v.MountPath) != in.Preset.DataPath {
			errs = append(errs, field.Invalid(in.volumePath(i).Child("mountPath"), v.MountPath, "the engine keeps its data in "+in.Preset.DataPath))
		}
	}
	for _, c := range t.Spec.InitContainers {
		errs = append(errs, validateContainer(c, volumes, at.Child("spec", "initContainers").Key(c.Name))...)
	}
	for _, c := range t.Spec.Containers {
		if c.Name == spec.Name && c.Image == "" {
			errs = append(errs, field.Required(in.Path.Child("image"), ""))
			c.Image = "reported"
		}
		errs = append(errs, validateContainer(c, volumes, at.Child("spec", "containers").Key(c.Name))...)
	}
	return errs
}

func validateContainer(c corev1.Container, volumes map[string]bool, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if c.Image == "" {
		errs = append(errs, field.Required(at.Child("image"), "only the main container, which is named after its component, has one already"))
	}
	paths := map[string]bool{}
	for _, m := range c.VolumeMounts {
		if !volumes[m.Name] {
			errs = append(errs, field.NotFound(at.Child("volumeMounts").Key(m.MountPath).Child("name"), m.Name))
		}
		if paths[m.MountPath] {
			errs = append(errs, field.Duplicate(at.Child("volumeMounts").Key(m.MountPath), m.Name))
		}
		paths[m.MountPath] = true
	}
	return errs
}

func (in Input) volumePath(i int) *field.Path { return VolumePath(in.Site.Component, i, in.Path) }

// VolumePath returns the path of one of c.AllVolumes(), under the component's.
func VolumePath(c topology.Component, i int, at *field.Path) *field.Path {
	switch {
	case c.Storage == nil:
		return at.Child("volumes").Index(i)
	case i == 0:
		return at.Child("storage")
	default:
		return at.Child("volumes").Index(i - 1)
	}
}
