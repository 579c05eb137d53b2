package render

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// Image is one use of an image.
type Image struct {
	// Where describes the use, for example "init container helper".
	Where           string
	Written, Pulled string
}

// String gives the name as written, and as mirrored if that differs.
func (i Image) String() string {
	if i.Written == i.Pulled {
		return i.Written
	}
	return fmt.Sprintf("%s (mirrored as %s)", i.Written, i.Pulled)
}

// mirrorPod applies the image policy to a pod spec. It runs after every other change and before
// hashing, so no image bypasses the policy.
func (c *Component) mirrorPod(pod *corev1.PodSpec, of string, at func(images.Use) *field.Path) field.ErrorList {
	var uses []images.Use
	*pod, uses, _ = c.in.Images.RewritePodSpec(*pod) // each use holds its own error, and the policy is valid
	return c.recordImages(uses, of, at)
}

func (c *Component) mirrorObject(o plan.Object) (plan.Object, field.ErrorList) {
	o, uses, err := images.Rewrite(c.in.Images, o)
	errs := c.recordImages(uses, " of "+objects.RefOf(o).String(), func(images.Use) *field.Path { return c.in.Path })
	if err != nil && len(errs) == 0 {
		errs = append(errs, field.InternalError(c.in.Path, err))
	}
	return o, errs
}

func (c *Component) recordImages(uses []images.Use, of string, at func(images.Use) *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, u := range uses {
		image := Image{Where: roleOf(u) + " " + u.Name + of, Written: u.Original, Pulled: u.Image}
		known := slices.ContainsFunc(c.Images, func(other Image) bool { return other.Written == u.Original })
		if u.Err != nil && (of == "" || !known) {
			errs = append(errs, field.Invalid(at(u), u.Original, image.Where+": "+u.Err.Error()))
		}
		c.Images = append(c.Images, image)
	}
	return errs
}

func roleOf(u images.Use) string {
	switch {
	case strings.Contains(u.Path, "initContainers["):
		return "init container"
	case strings.Contains(u.Path, "volumes["):
		return "volume"
	default:
		return "container"
	}
}

// imagePath returns the spec field that sets an image of the members' pod.
func (in Input) imagePath(u images.Use) *field.Path {
	if u.Name == in.Site.Component.Name && u.Original == in.Site.Component.Image {
		return in.Path.Child("image")
	}
	list, _, _ := strings.Cut(u.Path, "[")
	return in.Path.Child("template", "spec", list).Key(u.Name).Child("image")
}
