package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

func required(optional *bool) bool { return optional == nil || !*optional }

func (c *Cluster) mountable(pod *corev1.Pod) bool {
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.Secret != nil && required(v.Secret.Optional) && c.missing(apiserver.Secrets, pod.Namespace, v.Secret.SecretName, "") != "",
			v.ConfigMap != nil && required(v.ConfigMap.Optional) && c.missing(apiserver.ConfigMaps, pod.Namespace, v.ConfigMap.Name, "") != "":
			return false
		case v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, func(s corev1.VolumeProjection) bool {
			return s.Secret != nil && required(s.Secret.Optional) && c.missing(apiserver.Secrets, pod.Namespace, s.Secret.Name, "") != ""
		}):
			return false
		}
	}
	return true
}

func (c *Cluster) missingVariable(namespace string, container *corev1.Container) (message string) {
	check := func(k *apiserver.Kind, name, key string, optional *bool) {
		if message == "" && required(optional) {
			message = c.missing(k, namespace, name, key)
		}
	}
	for _, from := range container.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			check(apiserver.Secrets, ref.Name, "", ref.Optional)
		}
		if ref := from.ConfigMapRef; ref != nil {
			check(apiserver.ConfigMaps, ref.Name, "", ref.Optional)
		}
	}
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			check(apiserver.Secrets, ref.Name, ref.Key, ref.Optional)
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			check(apiserver.ConfigMaps, ref.Name, ref.Key, ref.Optional)
		}
	}
	return message
}

// missing returns the kubelet's message for a missing Secret, ConfigMap or key.
func (c *Cluster) missing(k *apiserver.Kind, namespace, name, key string) string {
	var found bool
	switch obj := c.API.Get(k, namespace, name).(type) {
	case *corev1.Secret:
		_, found = obj.Data[key]
	case *corev1.ConfigMap:
		_, found = obj.Data[key]
	default:
		return fmt.Sprintf("%s %q not found", strings.ToLower(k.GVK.Kind), name)
	}
	if key != "" && !found {
		return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, k.GVK.Kind, namespace, name)
	}
	return ""
}

// Variable returns what a variable of a pod's first container would be if that started now. It knows the
// values in the pod and in ConfigMaps.
func (c *Cluster) Variable(pod *corev1.Pod, name string) (value string) {
	data := func(configMap string) map[string]string {
		if found := apiserver.Lookup[*corev1.ConfigMap](c.API, apiserver.ConfigMaps, pod.Namespace, configMap); found != nil {
			return found.Data
		}
		return nil
	}
	container := &pod.Spec.Containers[0]
	for _, from := range container.EnvFrom {
		if key, prefixed := strings.CutPrefix(name, from.Prefix); prefixed && from.ConfigMapRef != nil {
			value = cmp.Or(data(from.ConfigMapRef.Name)[key], value)
		}
	}
	for _, env := range container.Env {
		switch {
		case env.Name != name:
		case env.ValueFrom == nil:
			value = env.Value
		case env.ValueFrom.ConfigMapKeyRef != nil:
			value = data(env.ValueFrom.ConfigMapKeyRef.Name)[env.ValueFrom.ConfigMapKeyRef.Key]
		}
	}
	return value
}
