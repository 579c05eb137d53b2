package images

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// +kubebuilder:object:generate=false

// Use is one place where an object names an image.
type Use struct {
	_ [0]struct{}

	// Path is the field's path, such as spec.template.spec.initContainers[0].image.
	Path string
	// Name is the name of the container or the volume.
	Name string
	// Image is the name to pull, and Original the name as it was written.
	Image, Original string
	// Err says why the policy refuses the image. Image is then the same as Original.
	Err error
}

// List returns the images of a typed or unstructured object: those of its containers, its init and
// ephemeral containers, and its image volumes. In a custom kind, it searches everything that has
// the shape of a pod spec.
func List(object runtime.Object) ([]Use, error) {
	r := rewriter{resolve: func(image string) (string, error) { return image, nil }}
	err := r.object(object.DeepCopyObject())
	return r.uses, err
}

// Rewrite returns a copy of an object with the policy applied to all that [List] finds. The error
// names every image that is refused; the uses are returned with it.
func Rewrite[T runtime.Object](p Policy, object T) (T, []Use, error) {
	out := object.DeepCopyObject().(T)
	r, err := p.rewriter()
	if err == nil {
		err = r.object(out)
	}
	return out, r.uses, errors.Join(err, r.refusals())
}

// RewritePodSpec is [Rewrite] for a pod spec.
func (p Policy) RewritePodSpec(spec corev1.PodSpec) (corev1.PodSpec, []Use, error) {
	out := spec.DeepCopy()
	r, err := p.rewriter()
	if err == nil {
		r.pod(out, "")
	}
	return *out, r.uses, errors.Join(err, r.refusals())
}

// rewriter edits objects in place and records the images that it finds.
type rewriter struct {
	resolve func(string) (string, error)
	secrets []string
	uses    []Use
}

func (p Policy) rewriter() (rewriter, error) {
	c, errs := p.compile(field.NewPath("images"))
	return rewriter{resolve: c.resolve, secrets: p.PullSecrets}, errs.ToAggregate()
}

func (r *rewriter) refusals() error {
	var errs []error
	for _, u := range r.uses {
		if u.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %q: %w", u.Path, u.Original, u.Err))
		}
	}
	return errors.Join(errs...)
}

// image resolves one image and records its use. It skips an empty name, which in a template is
// filled in later by something else.
func (r *rewriter) image(path, owner, written string) string {
	if written == "" {
		return ""
	}
	resolved, err := r.resolve(written)
	if err != nil {
		resolved = written
	}
	r.uses = append(r.uses, Use{Path: strings.TrimPrefix(path, "."), Name: owner, Image: resolved, Original: written, Err: err})
	return resolved
}

func (r *rewriter) object(object runtime.Object) error {
	const template = "spec.template.spec"
	switch o := object.(type) {
	case *corev1.Pod:
		r.pod(&o.Spec, "spec")
	case *corev1.PodTemplate:
		r.pod(&o.Template.Spec, "template.spec")
	case *corev1.ReplicationController:
		if o.Spec.Template != nil {
			r.pod(&o.Spec.Template.Spec, template)
		}
	case *appsv1.Deployment:
		r.pod(&o.Spec.Template.Spec, template)
	case *appsv1.ReplicaSet:
		r.pod(&o.Spec.Template.Spec, template)
	case *appsv1.StatefulSet:
		r.pod(&o.Spec.Template.Spec, template)
	case *appsv1.DaemonSet:
		r.pod(&o.Spec.Template.Spec, template)
	case *batchv1.Job:
		r.pod(&o.Spec.Template.Spec, template)
	case *batchv1.CronJob:
		r.pod(&o.Spec.JobTemplate.Spec.Template.Spec, "spec.jobTemplate."+template)
	case runtime.Unstructured:
		r.search(o.UnstructuredContent(), "")
	default:
		if t := reflect.Indirect(reflect.ValueOf(o)).Type(); strings.HasPrefix(t.PkgPath(), "k8s.io/api/") && !strings.HasSuffix(t.Name(), "List") {
			return nil // no other built-in kind holds a pod
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
		if err != nil {
			return err
		}
		if r.search(content, ""); len(r.uses) > 0 {
			return runtime.DefaultUnstructuredConverter.FromUnstructured(content, o)
		}
	}
	return nil
}

func (r *rewriter) pod(pod *corev1.PodSpec, at string) {
	for i, c := range pod.InitContainers {
		pod.InitContainers[i].Image = r.image(fmt.Sprintf("%s.initContainers[%d].image", at, i), c.Name, c.Image)
	}
	for i, c := range pod.Containers {
		pod.Containers[i].Image = r.image(fmt.Sprintf("%s.containers[%d].image", at, i), c.Name, c.Image)
	}
	for i, c := range pod.EphemeralContainers {
		pod.EphemeralContainers[i].Image = r.image(fmt.Sprintf("%s.ephemeralContainers[%d].image", at, i), c.Name, c.Image)
	}
	for i, v := range pod.Volumes {
		if v.Image != nil {
			v.Image.Reference = r.image(fmt.Sprintf("%s.volumes[%d].image.reference", at, i), v.Name, v.Image.Reference)
		}
	}
	for _, name := range r.secrets {
		if secret := (corev1.LocalObjectReference{Name: name}); !slices.Contains(pod.ImagePullSecrets, secret) {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, secret)
		}
	}
}
