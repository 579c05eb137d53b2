package topology

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ObjectNames replaces the names that Ballast would give a component's objects.
type ObjectNames struct {
	// StatefulSet also names the pods, and gives the other defaults. Its own default is <cluster>-<component>.
	// +optional
	// +kubebuilder:validation:MaxLength=52
	StatefulSet string `json:"statefulSet,omitempty"`

	// Service is the one that reaches the primary. The default is the StatefulSet's name.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Service string `json:"service,omitempty"`

	// ReplicasService is the one that reaches the replicas. The default ends in -replicas.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ReplicasService string `json:"replicasService,omitempty"`

	// HeadlessService is the StatefulSet's serviceName. The default ends in -headless; under ownTemplate, there is none.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	HeadlessService string `json:"headlessService,omitempty"`

	// PodDisruptionBudget has the StatefulSet's name by default. An adoption takes over one that exists.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	PodDisruptionBudget string `json:"podDisruptionBudget,omitempty"`

	// GeneratedSecret holds the generated username and password. The default ends in -credentials.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	GeneratedSecret string `json:"generatedSecret,omitempty"`
}

// Adoption asks Ballast to take over a StatefulSet that runs. Nothing is renamed, moved or restarted.
type Adoption struct {
	// UID is the StatefulSet's metadata.uid. No other StatefulSet of that name is adopted.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid"`

	// HandBack undoes the adoption, and leaves the members running. That is possible until they get another template.
	// +optional
	HandBack bool `json:"handBack,omitempty"`
}

func (n ObjectNames) validate(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	check := func(child, name string, problems func(string) []string) {
		if name != "" {
			errs = append(errs, invalidForEach(at.Child(child), name, problems(name))...)
		}
	}
	check("statefulSet", n.StatefulSet, validation.IsDNS1035Label)
	check("service", n.Service, validation.IsDNS1035Label)
	check("replicasService", n.ReplicasService, validation.IsDNS1035Label)
	check("headlessService", n.HeadlessService, validation.IsDNS1035Label)
	check("podDisruptionBudget", n.PodDisruptionBudget, validation.IsDNS1123Subdomain)
	check("generatedSecret", n.GeneratedSecret, validation.IsDNS1123Subdomain)
	return errs
}

// validateOwnTemplate refuses the fields that only a preset would act on.
func (c Component) validateOwnTemplate(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	switch {
	case c.Adopt == nil:
	case !c.OwnTemplate:
		errs = append(errs, field.Required(at.Child("ownTemplate"), "an adopted StatefulSet keeps its pod template"))
	case c.Adopt.UID == "":
		errs = append(errs, field.Required(at.Child("adopt", "uid"), "it must be the StatefulSet's metadata.uid"))
	}
	if !c.OwnTemplate {
		return errs
	}
	if c.Template == nil {
		errs = append(errs, field.Required(at.Child("template"), "ownTemplate says that it is the whole pod template"))
	}
	forbid := func(set bool, path *field.Path, why string) {
		if set {
			errs = append(errs, field.Forbidden(path, fmt.Sprintf("under ownTemplate, %s", why)))
		}
	}
	forbid(c.CredentialsSecret != "", at.Child("credentialsSecret"), "the template names its Secrets")
	forbid(c.Names.GeneratedSecret != "", at.Child("names", "generatedSecret"), "no Secret is generated")
	forbid(c.Names.ReplicasService != "", at.Child("names", "replicasService"), "that Service is yours")
	forbid(c.PublishPeerPorts, at.Child("publishPeerPorts"), "the headless Service is yours")
	for i, v := range c.Volumes {
		forbid(v.MountPath != "", at.Child("volumes").Index(i).Child("mountPath"), "the template mounts the volumes")
	}
	return errs
}
