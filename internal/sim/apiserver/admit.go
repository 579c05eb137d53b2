package apiserver

import (
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// prepareNew does what a real server's admission plugins and allocators do to a new object.
func (s *Server) prepareNew(obj client.Object) error {
	switch o := obj.(type) {
	case *corev1.Pod:
		o.Status.Phase = corev1.PodPending
		return s.admitPod(o)
	case *batchv1.Job:
		if !*o.Spec.ManualSelector {
			generateSelector(o)
		}
	case *corev1.Service:
		if o.Spec.ClusterIP == "" && o.Spec.Type != corev1.ServiceTypeExternalName {
			o.Spec.ClusterIP = s.Address("10.96")
			o.Spec.ClusterIPs = []string{o.Spec.ClusterIP}
		}
	case *corev1.PersistentVolumeClaim:
		o.Status.Phase = corev1.ClaimPending
		orPointer(&o.Spec.StorageClassName, "standard")
		if !slices.Contains(o.Finalizers, ClaimProtection) {
			o.Finalizers = append(o.Finalizers, ClaimProtection)
		}
	case *corev1.Namespace:
		o.Status.Phase = corev1.NamespaceActive
		o.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	}
	return nil
}

func (s *Server) admitPod(pod *corev1.Pod) error {
	spec := &pod.Spec
	orValue(&spec.ServiceAccountName, "default")
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	if name := spec.ServiceAccountName; name != "default" && s.Get(ServiceAccounts, pod.Namespace, name) == nil {
		return fmt.Errorf("error looking up service account %s/%s: serviceaccount %q not found", pod.Namespace, name, name)
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == key || t.Key == "" }) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return nil
}

func generateSelector(job *batchv1.Job) {
	uid := string(job.UID)
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: uid}}
	job.Spec.Template.Labels = labels.Merge(job.Spec.Template.Labels, labels.Set{
		batchv1.ControllerUidLabel: uid, "controller-uid": uid, batchv1.JobNameLabel: job.Name, "job-name": job.Name,
	})
	defaultJob(job)
}

// admitResize refuses to grow a PVC whose storage class does not allow expansion. A class without a
// StorageClass object allows it, so that a test need not create one.
func (s *Server) admitResize(old, next client.Object) error {
	claim, ok := next.(*corev1.PersistentVolumeClaim)
	if !ok {
		return nil
	}
	was := sameType(old, claim)
	if claim.Spec.Resources.Requests.Storage().Cmp(*was.Spec.Resources.Requests.Storage()) <= 0 || was.Status.Phase != corev1.ClaimBound {
		return nil
	}
	class := Lookup[*storagev1.StorageClass](s, StorageClasses, "", *was.Spec.StorageClassName)
	if class == nil || class.AllowVolumeExpansion != nil && *class.AllowVolumeExpansion {
		return nil
	}
	return errors.New("only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
}
