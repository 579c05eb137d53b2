// Package render turns a component and its engine's preset into Kubernetes objects.
//
// The pod template is built in layers: first the engine's preset, then the component's fields, then
// its raw template as a strategic merge patch, then the variables and files that Ballast adds, and
// last the image policy. The hash of the result is the revision. A pod with another revision is
// outdated, so any change to a rendered template, even to a comment in a script, restarts members.
//
// Rendering does not look at live objects. The planner supplies the values that depend on them: the
// StatefulSet's ordinal range and the PodDisruptionBudget's minAvailable.
package render

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Input is one component, ready to render.
type Input struct {
	Site   ha.Site
	Preset ha.Preset
	// ValidateTemplate is the engine's, or nil.
	ValidateTemplate func(corev1.Container, *field.Path) field.ErrorList
	// TLS is the engine's, or zero.
	TLS ha.TLS
	// Backups is the engine's, or zero where hooks do that work.
	Backups ha.Backups
	// Upgrades is the engine's, or zero.
	Upgrades ha.Upgrades
	// Extra holds additional objects from the operator that embeds Ballast.
	Extra []plan.Object
	Owner types.UID
	// Common is the metadata for every object. It is no part of the revision.
	Common topology.Metadata
	// Sources is a digest of the content of the restartOn objects.
	Sources      string
	Dependencies []Dependency
	// Images must be valid.
	Images images.Policy
	// SpentBytes is the sum of [Component.Bytes] over the cluster's components that were rendered before.
	SpentBytes int
	// Path is the component's path in the spec, for errors.
	Path *field.Path
}

// Component is a rendered component.
type Component struct {
	// Template is the pod template, annotated with Revision.
	Template corev1.PodTemplateSpec
	Revision string
	// Selector is the StatefulSet's. An adopted one keeps its own.
	Selector *metav1.LabelSelector
	// Objects are stamped, and ready to write.
	Objects []plan.Object
	// Secrets are created once, and never written again.
	Secrets []Secret
	Hooks   map[topology.Event]batchv1.JobSpec
	// Images lists every image that the component uses. The first MemberImages of them are in the pod
	// template.
	Images       []Image
	MemberImages int
	// Bytes is about the size of the variables, files and mounts that a short spec has expanded into.
	Bytes int

	in   Input
	vars map[string]string
}

// Secret is a Secret whose values the executor generates.
type Secret struct {
	Object   *corev1.Secret
	Generate []string
}

// Render renders a component, or returns all of its errors.
func Render(in Input) (Component, field.ErrorList) {
	c := Component{Secrets: in.secrets(), Hooks: map[topology.Event]batchv1.JobSpec{}, in: in, vars: in.variables()}
	c.Selector = &metav1.LabelSelector{MatchLabels: in.Site.Names().Labels()}
	var errs field.ErrorList
	if c.Bytes, errs = in.measure(c.vars); len(errs) > 0 {
		return c, errs
	}
	template, files, errs := in.template(c.vars)
	for _, container := range containers(&template.Spec) {
		c.Bytes += mountBytes * len(container.VolumeMounts)
	}
	for _, h := range in.Site.Component.Hooks {
		c.Hooks[h.Event] = in.hook(h, &template.Spec)
	}

	errs = append(errs, c.mirrorPod(&template.Spec, "", in.imagePath)...)
	c.MemberImages = len(c.Images)
	if main := containerNamed(&template.Spec, in.Site.Component.Name); main != nil && in.Preset.Update == ha.Together {
		shared := corev1.Container{Image: main.Image, Command: main.Command, Args: main.Args, Env: main.Env, EnvFrom: main.EnvFrom}
		template.Annotations = objects.Merged(template.Annotations, map[string]string{objects.Compatible: objects.Digest(objects.Hash(shared), in.Sources, objects.Hash(files.fixed))})
	}
	c.Template, c.Revision = template, objects.Hash(template)
	c.Template.Annotations = objects.Merged(template.Annotations, map[string]string{objects.Revision: c.Revision})

	for i, h := range in.Site.Component.Hooks {
		job := c.Hooks[h.Event]
		at := func(images.Use) *field.Path { return in.Path.Child("hooks").Index(i).Child("image") }
		errs = append(errs, c.mirrorPod(&job.Template.Spec, " for "+string(h.Event), at)...)
		c.Hooks[h.Event] = job
	}

	services, found := in.services(&template.Spec)
	c.Objects, errs = slices.Concat(services, files.objects()), append(errs, found...)
	for _, o := range slices.Concat(in.Preset.Objects, in.Extra) {
		if err := in.check(o); err != nil {
			errs = append(errs, field.InternalError(in.Path, err))
			continue
		}
		o, found = c.mirrorObject(o)
		c.Objects, errs = append(c.Objects, o), append(errs, found...)
	}
	for _, o := range c.Objects {
		in.finish(o)
	}
	return c, errs
}

func (in Input) check(o plan.Object) error {
	switch {
	case o == nil:
		return fmt.Errorf("an added object is nil")
	case objects.KindOf(o) == "":
		return fmt.Errorf("the added %T %q has no apiVersion and kind", o, o.GetName())
	case o.GetName() == "":
		return fmt.Errorf("an added %s has no name", objects.RefOf(o))
	case o.GetNamespace() != "" && o.GetNamespace() != in.Site.Namespace:
		return fmt.Errorf("the added %s is in namespace %q, not in its owner's namespace", objects.RefOf(o), o.GetNamespace())
	}
	return nil
}

// finish sets an object's namespace and labels, and stamps it. It is the last step for every
// object.
func (in Input) finish(o plan.Object) {
	o.SetNamespace(in.Site.Namespace)
	o.SetLabels(objects.Merged(o.GetLabels(), in.Site.Names().Labels()))
	objects.SetCommon(o, in.Common)
	objects.Stamp(o, in.Owner)
}

func (in Input) secrets() []Secret {
	var out []Secret
	add := func(name string, data map[string][]byte, generate ...string) {
		s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
		in.finish(s)
		out = append(out, Secret{Object: s, Generate: generate})
	}
	if in.Preset.Username != "" && in.Site.Component.CredentialsSecret == "" {
		add(in.Site.Names().CredentialsSecret(), map[string][]byte{"username": []byte(in.Preset.Username)}, "password")
	}
	if len(in.Preset.InternalKeys) > 0 {
		add(in.Site.Names().InternalSecret(), nil, in.Preset.InternalKeys...)
	}
	return out
}

// Budget returns the component's PodDisruptionBudget. It uses an absolute minAvailable, which stays
// correct while the StatefulSet is scaled down to one member. A value relative to the StatefulSet's
// replicas would not.
func (c Component) Budget(minAvailable int32, protectUnready bool) *policyv1.PodDisruptionBudget {
	unready := policyv1.AlwaysAllow
	if protectUnready {
		unready = policyv1.IfHealthyBudget
	}
	names := c.in.Site.Names()
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: names.PodDisruptionBudget()},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: names.Labels()},
			MinAvailable:               new(intstr.FromInt32(minAvailable)),
			UnhealthyPodEvictionPolicy: &unready,
		},
	}
	c.in.finish(budget)
	return budget
}

// StatefulSet returns the component's StatefulSet, without an ordinal range or PVC templates. They
// are left out of its hash, because the range changes with every step and the templates are
// immutable.
func (c Component) StatefulSet() *appsv1.StatefulSet {
	names := c.in.Site.Names()
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: names.Workload()},
		Spec: appsv1.StatefulSetSpec{
			ServiceName:         names.HeadlessService(),
			Selector:            &metav1.LabelSelector{MatchLabels: names.Labels()},
			Template:            *c.Template.DeepCopy(),
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
				WhenDeleted: appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
				WhenScaled:  appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
			},
		},
	}
	if spec := c.in.Site.Component; spec.OwnTemplate { // the selector may be anyone's, and stays out of the hash
		set.Spec.ServiceName, set.Spec.Selector = spec.Names.HeadlessService, nil
	}
	objects.SetCommon(&set.Spec.Template, c.in.Common)
	c.in.finish(set)
	set.Spec.Selector = c.Selector.DeepCopy()
	return set
}

// ClaimTemplates returns the PVC templates, annotated with the ID of the data.
func (c Component) ClaimTemplates(dataID string) []corev1.PersistentVolumeClaim {
	var out []corev1.PersistentVolumeClaim
	for _, v := range c.in.Site.Component.AllVolumes() {
		claim := corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Name:        v.Name,
				Labels:      c.in.Site.Names().Labels(),
				Annotations: map[string]string{objects.Data: dataID, objects.OwnerUID: string(c.in.Owner)},
			},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: v.StorageClassName,
				Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: v.Size}},
			},
		}
		if v.StorageClassName == nil {
			claim.Annotations[objects.DefaultClass] = "true"
		}
		objects.SetCommon(&claim, c.in.Common)
		out = append(out, *claim.DeepCopy())
	}
	return out
}

// MarkerName returns the name of a cluster's [Marker].
func MarkerName(cluster string, domain topology.Domain) string {
	if domain == "" {
		return cluster + "-ballast-marker"
	}
	return cluster + ".marker." + string(domain)
}

// Marker returns the ConfigMap that detects `kubectl delete --cascade=orphan`. It has an
// ownerReference whatever the options say. An orphan deletion removes that reference, and leaves
// no other trace once the garbage collector is done.
func Marker(namespace string, owner *metav1.PartialObjectMetadata, domain topology.Domain, common topology.Metadata) *corev1.ConfigMap {
	marker := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace:       namespace,
		Name:            MarkerName(owner.Name, domain),
		Labels:          map[string]string{domain.Key(topology.ClusterLabel): owner.Name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}},
	}}
	objects.SetCommon(marker, common)
	objects.Stamp(marker, owner.UID)
	return marker
}
