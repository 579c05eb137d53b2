package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	templateHash     = "acme.example.com/template"
	internalPassword = "internal-password"
)

//go:embed objects.yaml
var objectsYAML string

// children returns what the Database owns, the StatefulSet last.
func (db *database) children() []object {
	var children []object
	for text := range strings.SplitSeq(strings.ReplaceAll(objectsYAML, "SCOPE", db.scope()), "\n---\n") {
		decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(text), nil, nil)
		utilruntime.Must(err) // the CRD lets only letters, digits and hyphens into a name
		child := decoded.(object)
		child.SetLabels(db.childMeta("").Labels)
		child.SetOwnerReferences(db.asOwner())
		children = append(children, child)
	}
	return children
}

func (db *database) statefulSet() *appsv1.StatefulSet {
	children := db.children()
	set := children[len(children)-1].(*appsv1.StatefulSet)
	set.Spec.Template.Spec.Containers[0].Image = db.Spec.Image
	if set.Spec.Replicas = new(db.Spec.Instances); db.Spec.Stopped {
		set.Spec.Replicas = new(int32(0))
	}
	return set
}

// sync is the operator's own: it creates what is missing, and keeps the StatefulSet up to date.
func (o *operator) sync(ctx context.Context, s *snapshot, want *appsv1.StatefulSet) error {
	if s.secret() == nil {
		// It has no owner, because it must last as long as the volumes.
		secret := &corev1.Secret{ObjectMeta: s.db.childMeta(s.db.scope()), StringData: map[string]string{
			"username": "postgres", "password": rand.Text(), internalPassword: rand.Text(),
		}}
		if _, err := o.kube.CoreV1().Secrets(o.namespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	children := s.db.children()
	for _, child := range children[:len(children)-1] {
		if slices.ContainsFunc(s.objects, func(live object) bool { return reflect.TypeOf(live) == reflect.TypeOf(child) }) {
			continue
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
		if err == nil {
			_, err = o.resource(child.GetObjectKind().GroupVersionKind()).Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
		}
		if err != nil {
			return err
		}
	}
	return o.syncSet(ctx, want, s.set())
}

func (o *operator) syncSet(ctx context.Context, want, live *appsv1.StatefulSet) (err error) {
	sets := o.kube.AppsV1().StatefulSets(o.namespace)
	template, _ := json.Marshal(want.Spec.Template) // an API type
	hash := fmt.Sprintf("%.8x", sha256.Sum256(template))
	switch {
	case live == nil:
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, templateHash, hash)
		_, err = sets.Create(ctx, want, metav1.CreateOptions{})
	case live.Annotations[templateHash] != hash || *live.Spec.Replicas != *want.Spec.Replicas || len(live.OwnerReferences) == 0:
		// It starts from the live object, so spec.ordinals stays as it is.
		next := live.DeepCopy()
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, templateHash, hash)
		next.OwnerReferences, next.Spec.Template, next.Spec.Replicas = want.OwnerReferences, want.Spec.Template, want.Spec.Replicas
		_, err = sets.Update(ctx, next, metav1.UpdateOptions{})
	}
	return err
}

// resource needs no discovery: the operator's kinds all have regular plurals.
func (o *operator) resource(kind schema.GroupVersionKind) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return o.dynamic.Resource(resource).Namespace(o.namespace)
}
