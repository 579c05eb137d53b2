package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

// readObject takes in a document, or an item of a list. The items of a typed list may lack their kind,
// which is then gvk.
func (p *parser) readObject(value any, gvk schema.GroupVersionKind, at position) {
	if value == nil || p.gaveUp() {
		return
	}
	if _, isList := value.([]any); isList {
		p.fail(at, "", "this is a bare list; put the objects under items, with apiVersion: v1, kind: List")
		return
	}
	object, isMap := value.(map[string]any)
	if !isMap {
		p.fail(at, "", "this is no Kubernetes object; a cluster has %s", wanted)
		return
	}
	version, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	switch {
	case version != "" && kind != "":
		gvk = schema.FromAPIVersionAndKind(version, kind)
	case version != "" || kind != "" || gvk.Kind == "":
		p.fail(at, "", "apiVersion or kind is missing%s; a cluster has %s", misspeltHeader(object), wanted)
		return
	}

	items, hasItems := object["items"]
	if itemKind, isList := strings.CutSuffix(gvk.Kind, "List"); isList && hasItems {
		p.readItems(items, gvk.GroupVersion().WithKind(itemKind), at.find("items"))
		return
	}
	typed, _ := Scheme.New(gvk)
	if obj, known := typed.(client.Object); known {
		object["apiVersion"], object["kind"] = gvk.ToAPIVersionAndKind()
		p.readKnownKind(object, obj, at)
		return
	}
	ours := v1alpha1.GroupVersion.String()
	nearlyOurs := gvk.Group == v1alpha1.GroupVersion.Group || gvk.Group == "" || Nearest(version, ours) != ""
	switch {
	case version == ours:
		p.fail(at, "kind", "%s is unknown%s", quote(kind), cmp.Or(suggestion(kind, "Cluster"), `; the only kind is "Cluster"`))
	case kind == "Cluster" && nearlyOurs:
		p.fail(at, "apiVersion", "%s is unknown; did you mean %q?", quote(version), ours)
	default:
		p.file.Skipped = append(p.file.Skipped, fmt.Sprintf("a %.64s of %.64s", gvk.Kind, gvk.GroupVersion()))
	}
}

func (p *parser) readItems(value any, gvk schema.GroupVersionKind, at position) {
	items, isList := value.([]any)
	if !isList && value != nil {
		p.errs = append(p.errs, at.errorf("items", "want a list"))
	}
	for i, item := range items {
		p.readObject(item, gvk, at.find(fmt.Sprintf("[%d]", i)))
	}
}

// readKnownKind decodes an object into obj, and adds it to the file.
func (p *parser) readKnownKind(object map[string]any, obj client.Object, at position) {
	// A status is not the author's, and a newer operator may have written it.
	delete(object, "status")
	errs := decode(object, obj)
	cluster, isCluster := obj.(*v1alpha1.Cluster)
	if isCluster {
		errs = append(errs, checkTemplates(cluster)...)
	}
	for _, err := range errs {
		p.fail(at, err.path, "%s", err.message)
	}
	if len(errs) > 0 {
		return
	}
	if !isCluster {
		p.file.Others = append(p.file.Others, obj)
		return
	}
	data, err := json.Marshal(object)
	c := Cluster{Cluster: cluster, JSON: data, at: at}
	if err == nil {
		err = c.Explain(validateHeader(cluster, object["spec"] != nil))
	}
	if err != nil {
		p.errs = append(p.errs, err)
	}
	p.file.Clusters = append(p.file.Clusters, c)
}

// checkTemplates decodes the pod templates, which a Cluster holds as raw JSON.
func checkTemplates(c *v1alpha1.Cluster) (errs []fieldError) {
	for i, component := range c.Spec.Components {
		if component.Template == nil || len(errs) >= maxErrors {
			continue
		}
		for _, err := range decodePatch(component.Template.Raw, &corev1.PodTemplateSpec{}) {
			err.path = strings.TrimSuffix(fmt.Sprintf("spec.components[%d].template.%s", i, err.path), ".")
			errs = append(errs, err)
		}
	}
	return errs
}

// validateHeader checks what the API server would, and the planner takes for granted.
func validateHeader(c *v1alpha1.Cluster, hasSpec bool) (errs field.ErrorList) {
	at := field.NewPath("metadata")
	if c.Name == "" {
		errs = append(errs, field.Required(at.Child("name"), ""))
	}
	if problems := validation.IsDNS1123Label(c.Namespace); c.Namespace != "" && len(problems) > 0 {
		errs = append(errs, field.Invalid(at.Child("namespace"), c.Namespace, problems[0]))
	}
	if !hasSpec {
		errs = append(errs, field.Required(field.NewPath("spec"), ""))
	}
	return errs
}

func misspeltHeader(object map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if right := Nearest(key, "apiVersion", "kind"); right != "" && right != key {
			return fmt.Sprintf(" (for %s, did you mean %q?)", quote(key), right)
		}
	}
	return ""
}
