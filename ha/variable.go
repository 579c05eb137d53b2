package ha

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// Variable returns a variable in the env of a pod's main container, as it is written there or in a Secret. It is ""
// if env lacks it. An engine finds the credentials of a template that is not its preset this way.
func (c Conn) Variable(ctx context.Context, pod *corev1.Pod, name string) (string, error) {
	var found corev1.EnvVar
	for _, v := range mainContainer(pod).Env {
		if v.Name == name {
			found = v
		}
	}
	if from := found.ValueFrom; from != nil && from.SecretKeyRef != nil {
		return c.Secret(ctx, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
	}
	return found.Value, nil
}
