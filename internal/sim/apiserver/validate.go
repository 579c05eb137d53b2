package apiserver

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var spec = field.NewPath("spec")

func validateName(k *Kind, obj client.Object) (errs field.ErrorList) {
	at := field.NewPath("metadata", "name")
	if obj.GetName() == "" {
		return field.ErrorList{field.Required(at, "name or generateName is required")}
	}
	check := validation.IsDNS1123Subdomain
	switch {
	case k.GVK.Group == rbacv1.GroupName || k.GVK.Kind == "Event":
		return nil
	case k == Services:
		check = validation.IsDNS1035Label
	case k == Namespaces || k == StatefulSets:
		check = validation.IsDNS1123Label
	}
	for _, problem := range check(obj.GetName()) {
		errs = append(errs, field.Invalid(at, obj.GetName(), problem))
	}
	return errs
}

// validate checks the few rules that an operator's rendering tends to break.
func validate(obj client.Object) field.ErrorList {
	errs := metavalidation.ValidateLabels(obj.GetLabels(), field.NewPath("metadata", "labels"))
	switch o := obj.(type) {
	case *corev1.Pod:
		errs = append(errs, validatePodSpec(&o.Spec, nil, spec)...)
	case *appsv1.StatefulSet:
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*o.Spec.Replicas), spec.Child("replicas"))...)
		if o.Spec.Ordinals != nil {
			errs = append(errs, apivalidation.ValidateNonnegativeField(int64(o.Spec.Ordinals.Start), spec.Child("ordinals", "start"))...)
		}
		if policy := o.Spec.Template.Spec.RestartPolicy; policy != corev1.RestartPolicyAlways {
			errs = append(errs, field.NotSupported(spec.Child("template", "spec", "restartPolicy"), policy, []corev1.RestartPolicy{corev1.RestartPolicyAlways}))
		}
		selector, err := metav1.LabelSelectorAsSelector(o.Spec.Selector)
		if err != nil || selector.Empty() || !selector.Matches(labels.Set(o.Spec.Template.Labels)) {
			errs = append(errs, field.Invalid(spec.Child("template", "metadata", "labels"), o.Spec.Template.Labels, "`selector` does not match template `labels`"))
		}
		errs = append(errs, validatePodSpec(&o.Spec.Template.Spec, o.Spec.VolumeClaimTemplates, spec.Child("template", "spec"))...)
	case *batchv1.Job:
		pod, at := &o.Spec.Template.Spec, spec.Child("template", "spec")
		if pod.RestartPolicy == corev1.RestartPolicyAlways {
			errs = append(errs, field.Required(at.Child("restartPolicy"), `valid values: "OnFailure", "Never"`))
		}
		errs = append(errs, metavalidation.ValidateLabels(o.Spec.Template.Labels, spec.Child("template", "labels"))...)
		errs = append(errs, validatePodSpec(pod, nil, at)...)
	case *corev1.Service:
		if len(o.Spec.Ports) == 0 && o.Spec.ClusterIP != corev1.ClusterIPNone && o.Spec.Type != corev1.ServiceTypeExternalName {
			errs = append(errs, field.Required(spec.Child("ports"), ""))
		}
	}
	return errs
}

func validatePodSpec(pod *corev1.PodSpec, claims []corev1.PersistentVolumeClaim, at *field.Path) (errs field.ErrorList) {
	if len(pod.Containers) == 0 {
		errs = append(errs, field.Required(at.Child("containers"), ""))
	}
	for i := range pod.Containers {
		c := &pod.Containers[i]
		if c.Image == "" {
			errs = append(errs, field.Required(at.Child("containers").Index(i).Child("image"), ""))
		}
		for j, mount := range c.VolumeMounts {
			if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) &&
				!slices.ContainsFunc(claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == mount.Name }) {
				errs = append(errs, field.NotFound(at.Child("containers").Index(i).Child("volumeMounts").Index(j).Child("name"), mount.Name))
			}
		}
	}
	return errs
}

func validateFinalizers(old, next client.Object) field.ErrorList {
	if old.GetDeletionTimestamp() == nil {
		return nil
	}
	return apivalidation.ValidateNoNewFinalizers(next.GetFinalizers(), old.GetFinalizers(), field.NewPath("metadata", "finalizers"))
}

// validateChange refuses a change to an immutable field. Both objects are of one type.
func validateChange(old, next client.Object) field.ErrorList {
	switch next := next.(type) {
	case *appsv1.StatefulSet:
		return validateStatefulSetChange(sameType(old, next).Spec, next.Spec)
	case *batchv1.Job:
		was := &sameType(old, next).Spec
		return slices.Concat(
			apivalidation.ValidateImmutableField(next.Spec.Completions, was.Completions, spec.Child("completions")),
			apivalidation.ValidateImmutableField(next.Spec.Selector, was.Selector, spec.Child("selector")),
			apivalidation.ValidateImmutableField(next.Spec.Template, was.Template, spec.Child("template")))
	case *corev1.Pod:
		return validatePodChange(sameType(old, next).Spec, *next.Spec.DeepCopy())
	case *corev1.PersistentVolumeClaim:
		return validatePVCChange(sameType(old, next), next.Spec)
	case *corev1.Service:
		if ip := next.Spec.ClusterIP; ip != sameType(old, next).Spec.ClusterIP {
			return field.ErrorList{field.Invalid(spec.Child("clusterIPs").Index(0), ip, "may not change once set")}
		}
	case *corev1.Secret:
		was := sameType(old, next)
		return append(frozen(was.Immutable), apivalidation.ValidateImmutableField(next.Type, was.Type, field.NewPath("type"))...)
	case *corev1.ConfigMap:
		return frozen(sameType(old, next).Immutable)
	case *rbacv1.RoleBinding:
		if next.RoleRef != sameType(old, next).RoleRef {
			return field.ErrorList{field.Invalid(field.NewPath("roleRef"), next.RoleRef, "cannot change roleRef")}
		}
	}
	return nil
}

func sameType[T client.Object](obj client.Object, _ T) T {
	typed, _ := obj.(T)
	return typed
}

func frozen(immutable *bool) field.ErrorList {
	if immutable != nil && *immutable {
		return field.ErrorList{field.Forbidden(field.NewPath("data"), "field is immutable when `immutable` is set")}
	}
	return nil
}

func validateStatefulSetChange(old, next appsv1.StatefulSetSpec) field.ErrorList {
	if old.ServiceName == next.ServiceName && old.PodManagementPolicy == next.PodManagementPolicy &&
		equality.Semantic.DeepEqual(old.Selector, next.Selector) &&
		equality.Semantic.DeepEqual(old.VolumeClaimTemplates, next.VolumeClaimTemplates) {
		return nil
	}
	return field.ErrorList{field.Forbidden(spec, "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', "+
		"'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")}
}

func validatePodChange(old, next corev1.PodSpec) field.ErrorList {
	next.Tolerations, next.ActiveDeadlineSeconds = old.Tolerations, old.ActiveDeadlineSeconds
	for i := range min(len(old.Containers), len(next.Containers)) {
		next.Containers[i].Image = old.Containers[i].Image
	}
	for i := range min(len(old.InitContainers), len(next.InitContainers)) {
		next.InitContainers[i].Image = old.InitContainers[i].Image
	}
	if equality.Semantic.DeepEqual(old, next) {
		return nil
	}
	return field.ErrorList{field.Forbidden(spec, "pod updates may not change fields other than images, tolerations and activeDeadlineSeconds")}
}

func validatePVCChange(old *corev1.PersistentVolumeClaim, next corev1.PersistentVolumeClaimSpec) field.ErrorList {
	if old.Status.Phase == corev1.ClaimBound {
		if size := next.Resources.Requests.Storage(); size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
			return field.ErrorList{field.Forbidden(spec.Child("resources", "requests", "storage"), "field can not be less than status.capacity")}
		}
		next.Resources.Requests = old.Spec.Resources.Requests
	}
	if old.Spec.VolumeName == "" {
		next.VolumeName = ""
	}
	if equality.Semantic.DeepEqual(old.Spec, next) {
		return nil
	}
	return field.ErrorList{field.Forbidden(spec, "spec is immutable after creation except resources.requests for bound claims")}
}
