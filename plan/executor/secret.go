package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

func (e Executor) checkSecret(a plan.Action) error {
	_, creates := a.Object.(*corev1.Secret)
	switch {
	case e.Secrets == nil:
		return errors.New("the executor has no Secrets")
	case a.Object != nil && !creates || a.Target.Kind != "Secret" || a.Target.Name == "":
		return errors.New("the target must be a named Secret")
	case !creates && a.Preconditions.ResourceVersion == "": // or a repeated action would overwrite what it had generated
		return errors.New("the action has neither an object nor a resourceVersion")
	}
	return nil
}

// writeSecret makes all of an action's changes in one write, so that a certificate never parts from its key.
func (e Executor) writeSecret(ctx context.Context, a plan.Action) (*corev1.Secret, error) {
	data, err := e.secretData(ctx, a)
	if err != nil {
		return nil, err
	}
	if want, creates := a.Object.(*corev1.Secret); creates {
		secret := want.DeepCopy()
		secret.Data = data
		return secret, e.Client.Create(ctx, secret)
	}
	if a.Secret != nil {
		for _, key := range a.Secret.Remove {
			data[key] = nil // null, in a merge patch
		}
	}
	patch, _ := json.Marshal(corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: a.Preconditions.ResourceVersion}, Data: data}) // an API type
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.Target.Namespace, Name: a.Target.Name}}
	return secret, e.Client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, patch))
}

// secretData returns the values that an action sets.
func (e Executor) secretData(ctx context.Context, a plan.Action) (map[string][]byte, error) {
	edit, data := cmp.Or(a.Secret, &plan.SecretEdit{}), map[string][]byte{}
	read := e.secretReader(ctx, a.Target.Namespace)
	for _, key := range a.Generate {
		data[key] = []byte(rand.Text())
	}
	for key, text := range edit.Public {
		data[key] = []byte(text)
	}
	for _, c := range edit.Copy {
		value, err := read(c.From, c.Key)
		if err == nil && c.PrivateKey {
			value, err = asPKCS8(value)
		}
		if err != nil {
			return nil, fmt.Errorf("copy %s of Secret/%s: %w", c.Key, c.From.Name, err)
		}
		data[c.To] = value
	}
	if want := edit.Issue; want != nil {
		certificate, key, err := issue(*want, read)
		if err != nil {
			return nil, fmt.Errorf("issue a certificate: %w", err)
		}
		data[want.To.Certificate], data[want.To.Key] = certificate, key
	}
	return data, nil
}

// readValue returns one value of a Secret. It fails with a conflict if the Secret has changed since it was observed.
type readValue func(from plan.SecretVersion, key string) ([]byte, error)

// secretReader reads each Secret once.
func (e Executor) secretReader(ctx context.Context, namespace string) readValue {
	known := map[string]*corev1.Secret{}
	return func(from plan.SecretVersion, key string) ([]byte, error) {
		secret := known[from.Name]
		if secret == nil {
			secret = &corev1.Secret{}
			if err := e.Secrets.Get(ctx, client.ObjectKey{Namespace: namespace, Name: from.Name}, secret); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			known[from.Name] = secret
		}
		switch {
		case secret.ResourceVersion != from.ResourceVersion:
			return nil, apierrors.NewConflict(corev1.Resource("secrets"), from.Name, errors.New("it has changed since it was observed"))
		case len(secret.Data[key]) == 0:
			return nil, fmt.Errorf("the key %s is missing", key)
		}
		return secret.Data[key], nil
	}
}
