package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// GeneratedSecret is a Secret that is created once, with random values for some keys.
type GeneratedSecret struct {
	Object
	Keys []string
}

// GeneratedSecrets returns those that the component needs.
func (c Component) GeneratedSecrets() []GeneratedSecret {
	return lo.Map(c.built.Secrets, func(s render.Secret, _ int) GeneratedSecret {
		return GeneratedSecret{ObjectOf(s.Object), slices.Clone(s.Generate)}
	})
}

// IsGeneratedSecret reports whether an object has the name of a generated Secret, needed now or not.
func (c Component) IsGeneratedSecret(o Object) bool {
	return o.Kind() == objects.Secret && (o.Name() == c.names.CredentialsSecret() || o.Name() == c.names.InternalSecret())
}

// MayGenerate reports whether new credentials would fit, because no data has been made with others.
func (c Component) MayGenerate() bool {
	return !c.entry.Discard && !c.entry.Initialized && len(c.pvcs) == 0 && len(c.pods) == 0
}

// Credential is a Secret that the members read when they start.
type Credential struct {
	Ref plan.Ref
	// Keys are those that it must have, in order.
	Keys []string
	// Users says that the spec names it. Otherwise it is generated, unless a person has made it.
	Users bool
}

// Credentials returns the Secrets that the members of a valid component need.
func (c Component) Credentials() []Credential {
	all := lo.Map(c.built.Secrets, func(s render.Secret, _ int) Credential {
		return Credential{Ref: objects.RefOf(s.Object), Keys: slices.Concat(slices.Sorted(maps.Keys(s.Object.Data)), s.Generate)}
	})
	if name := c.spec.CredentialsSecret; name != "" {
		all = append(all, Credential{Ref: c.Ref(objects.Secret, name), Keys: []string{"username", "password"}, Users: true})
	}
	return all
}

// credentialNeeds asks by name for the Secrets that a listing by label does not show. That also has them watched.
func (c Component) credentialNeeds() []plan.Need {
	if !c.Valid() || c.TearingDown() {
		return nil
	}
	return lo.FilterMap(c.Credentials(), func(secret Credential, _ int) (plan.Need, bool) {
		listed := c.HasLabel(c.Object(secret.Ref))
		return plan.Need{Ref: secret.Ref, From: plan.Cached}, !listed && (secret.Users || !c.MayGenerate())
	})
}

// MissingKeys returns those of a Secret's keys that have no value. The values themselves stay out of the rules' reach.
func (c Cluster) MissingKeys(credential Credential) []string {
	data := cmp.Or(find[*corev1.Secret](c, credential.Ref), &corev1.Secret{}).Data
	return lo.Filter(credential.Keys, func(key string, _ int) bool { return len(data[key]) == 0 })
}

// CredentialsDigest returns a short digest of the values that the members read. It is "" if there are none, or
// if one is missing.
func (c Component) CredentialsDigest() string {
	var values []string
	for _, credential := range c.Credentials() {
		if len(c.MissingKeys(credential)) > 0 {
			return ""
		}
		if users, _ := c.UsersCredentials(); credential.Users && users.Followed { // an edit counts once the system has taken it
			credential.Ref = c.AppliedCredentials()
		}
		for _, key := range credential.Keys {
			values = append(values, string(find[*corev1.Secret](c.Cluster, credential.Ref).Data[key]))
		}
	}
	if len(values) == 0 {
		return ""
	}
	return objects.Digest(append(values, c.entry.DataID)...)[:5]
}
