package render

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// During a rotation, a Secret holds a key's other values under these prefixes.
const (
	Next     = "next-"
	Previous = "previous-"
)

// PasswordSecret returns the name of the Secret with the password that the system was last given: the generated one,
// or else Ballast's copy of the user's, which outlasts an edit of that.
func PasswordSecret(site ha.Site) string {
	if site.Component.CredentialsSecret == "" {
		return site.Names().CredentialsSecret()
	}
	return site.Names().Workload() + "-applied-credentials"
}

// Rotation returns the passwords of a rotation that is under way, and an ID that changes with them. secret returns
// nil for a name that has none.
func Rotation(site ha.Site, secret func(name string) *corev1.Secret) (passwords map[string]ha.Password, id string) {
	data, versions := map[string][]byte{}, []string{}
	for _, name := range []string{site.Names().InternalSecret(), PasswordSecret(site)} {
		if found := secret(name); found != nil && objects.Stamped(found) {
			maps.Copy(data, found.Data)
			versions = append(versions, found.ResourceVersion)
		}
	}
	other := func(key string) bool { return strings.HasPrefix(key, Next) || strings.HasPrefix(key, Previous) }
	keys := slices.Collect(maps.Keys(data))
	if !slices.ContainsFunc(keys, other) {
		return nil, ""
	}
	passwords = map[string]ha.Password{}
	for _, key := range slices.DeleteFunc(keys, other) {
		passwords[key] = ha.Password{Next: string(data[Next+key]), Current: string(data[key]), Previous: string(data[Previous+key])}
	}
	return passwords, objects.Digest(versions...)
}

// hookVariables returns those that a hook gets for its event, from Secrets.
func (in Input) hookVariables(event topology.Event) []corev1.EnvVar {
	if event != topology.RotateCredentials {
		return nil
	}
	from := func(name, key string) corev1.EnvVar {
		secret := corev1.LocalObjectReference{Name: PasswordSecret(in.Site)}
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: secret, Key: key}}}
	}
	return []corev1.EnvVar{from("BALLAST_USERNAME", "username"), from("BALLAST_PASSWORD", "password"), from("BALLAST_NEW_PASSWORD", Next+"password")}
}
