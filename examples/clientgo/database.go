package main

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// All of a Database's objects, including Patroni's and the PVCs, have its scope in this label.
const (
	scopeLabel  = "acme.example.com/scope"
	scopePrefix = "pg-"
)

var databaseResource = schema.GroupVersionResource{Group: "acme.example.com", Version: "v1", Resource: "databases"}

// database is the operator's kind; config/crd.yaml defines it.
type database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Image      string `json:"image"`
		Instances  int32  `json:"instances"`
		Stopped    bool   `json:"stopped"`
		DeleteData bool   `json:"deleteData"`
	} `json:"spec"`
	Status status `json:"status"`
}

type status struct {
	ObservedGeneration int64  `json:"observedGeneration"`
	Phase              string `json:"phase"`
	Message            string `json:"message"`
}

// DeepCopyObject implements [runtime.Object].
func (db *database) DeepCopyObject() runtime.Object {
	out := *db
	db.DeepCopyInto(&out.ObjectMeta)
	return &out
}

// scope is Patroni's name for the cluster, and that of the operator's objects.
func (db *database) scope() string { return scopePrefix + db.Name }

func (db *database) childMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: db.Namespace, Name: name, Labels: map[string]string{scopeLabel: db.scope()}}
}

func (db *database) asOwner() []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(db, db.GroupVersionKind())}
}

func (o *operator) databases() dynamic.ResourceInterface {
	return o.dynamic.Resource(databaseResource).Namespace(o.namespace)
}

func (o *operator) report(ctx context.Context, db *database, now status) error {
	if now.ObservedGeneration = db.Generation; now == db.Status {
		return nil
	}
	patch, _ := json.Marshal(map[string]status{"status": now}) // strings and a number
	if _, err := o.databases().Patch(ctx, db.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
