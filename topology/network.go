package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Port is a port of the main container. The Services expose it under the same number.
type Port struct {
	// Name is unique in the component, and at most 15 characters long.
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+(-[a-z0-9]+)*$`
	Name string `json:"name"`

	// Port is the port number.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`

	// Protocol is TCP (the default), UDP or SCTP.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(TCP|UDP|SCTP)?$`
	Protocol corev1.Protocol `json:"protocol,omitempty"`
}

// Service is an additional Service of a component, named <cluster>-<component>-<name>.
type Service struct {
	// Name is a DNS label, unique in the component.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Type is ClusterIP (the default), NodePort or LoadBalancer.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(ClusterIP|NodePort|LoadBalancer)?$`
	Type corev1.ServiceType `json:"type,omitempty"`

	// Ports names the component's ports to expose. The default is all of them.
	// +optional
	Ports []string `json:"ports,omitempty"`

	// To selects the members behind the Service: Primary, Replicas, All or Each. Each creates one
	// Service per member, with the ordinal appended to its name. The default is Primary, or All if
	// the component has no primary.
	// +optional
	To Audience `json:"to,omitempty"`

	// Annotations are put on the Service.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// Labels are put on the Service.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// LoadBalancerSourceRanges limits the clients of a LoadBalancer to these CIDRs.
	// +optional
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`

	// LoadBalancerClass chooses the implementation of a LoadBalancer. Kubernetes lets it be set only once.
	// +optional
	LoadBalancerClass string `json:"loadBalancerClass,omitempty"`

	// ExternalTrafficPolicy is Cluster (the default) or Local, which keeps the clients' addresses. It is for a
	// NodePort or a LoadBalancer.
	// +optional
	// +kubebuilder:validation:Enum=Cluster;Local
	ExternalTrafficPolicy corev1.ServiceExternalTrafficPolicy `json:"externalTrafficPolicy,omitempty"`
}

// +kubebuilder:validation:Enum=Primary;Replicas;All;Each

// Audience says which members a Service selects.
type Audience string

// The audiences.
const (
	ToPrimary  Audience = "Primary"
	ToReplicas Audience = "Replicas"
	ToAll      Audience = "All"
	ToEach     Audience = "Each"
)

// External is a dependency that runs elsewhere. It always counts as ready.
type External struct {
	// Name is a DNS label that no component has.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Address is passed to the dependants unchanged. An example is zk.example.com:2181.
	// +kubebuilder:validation:MinLength=1
	Address string `json:"address"`
}

// RoleLabel gives a generic component a primary, which starts first and stops last.
type RoleLabel struct {
	// Key is the pod label that holds a member's role.
	Key string `json:"key"`

	// Primary is its value on the primary. The default is "primary".
	// +optional
	Primary string `json:"primary,omitempty"`

	// Replica is its value on a replica. The default is "replica".
	// +optional
	Replica string `json:"replica,omitempty"`

	// Assigned is for systems that never fail over by themselves. Ballast then sets the label, and
	// names the primary in BALLAST_PRIMARY. The primary is member 0 until a Switchover hook changes
	// it. If Assigned is false, each member labels its own pod and is given permission to do so.
	// +optional
	Assigned bool `json:"assigned,omitempty"`
}

// Values returns Primary and Replica, or their defaults.
func (r RoleLabel) Values() (primary, replica string) {
	return cmp.Or(r.Primary, "primary"), cmp.Or(r.Replica, "replica")
}

func (c Component) validateRoleLabel(at *field.Path) field.ErrorList {
	r := c.RoleLabel
	if r == nil {
		return nil
	}
	primary, replica := r.Values()
	errs := slices.Concat(invalidForEach(at.Child("key"), r.Key, validation.IsQualifiedName(r.Key)),
		invalidForEach(at.Child("primary"), primary, validation.IsValidLabelValue(primary)), invalidForEach(at.Child("replica"), replica, validation.IsValidLabelValue(replica)))
	switch {
	case c.Engine != "" && (!c.OwnTemplate || r.Assigned):
		errs = append(errs, field.Forbidden(at, "the engine knows the members' roles"))
	case strings.HasPrefix(r.Key, reservedPrefix):
		errs = append(errs, field.Invalid(at.Child("key"), r.Key, "the prefix is reserved"))
	case primary == replica:
		errs = append(errs, field.Invalid(at.Child("replica"), replica, "must differ from primary"))
	}
	return errs
}

func (c Component) validateServices(cluster string, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	names := map[string]bool{"replicas": true, "headless": true}
	types := []corev1.ServiceType{corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer}
	audiences := []Audience{ToPrimary, ToReplicas, ToAll, ToEach}
	for i, s := range c.Services {
		at := at.Index(i)
		errs = slices.Concat(errs, invalidForEach(at.Child("name"), s.Name, validation.IsDNS1123Label(s.Name)), unique(names, s.Name, at.Child("name")))
		full := c.NamesIn(cluster, "").Service(s.Name)
		if s.To == ToEach {
			full = fmt.Sprintf("%s-%d", full, c.Size()-1)
		}
		if len(full) > validation.DNS1035LabelMaxLength {
			errs = append(errs, field.Invalid(at.Child("name"), s.Name, fmt.Sprintf("the Service's name %q would be longer than 63 characters", full)))
		}
		if s.Type != "" && !slices.Contains(types, s.Type) {
			errs = append(errs, field.NotSupported(at.Child("type"), s.Type, types))
		}
		if s.To != "" && !slices.Contains(audiences, s.To) {
			errs = append(errs, field.NotSupported(at.Child("to"), s.To, audiences))
		}
		errs = slices.Concat(errs, validateAnnotations(s.Annotations, at.Child("annotations")), validateLabels(s.Labels, at.Child("labels")), s.validateExposure(at))
	}
	return errs
}

func (s Service) validateExposure(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	const onlyBalancers = "it needs the type LoadBalancer"
	balanced := s.Type == corev1.ServiceTypeLoadBalancer
	if len(s.LoadBalancerSourceRanges) > 0 && !balanced {
		errs = append(errs, field.Forbidden(at.Child("loadBalancerSourceRanges"), onlyBalancers))
	}
	for i, cidr := range s.LoadBalancerSourceRanges {
		errs = append(errs, validation.IsValidCIDR(at.Child("loadBalancerSourceRanges").Index(i), cidr)...)
	}
	if class := s.LoadBalancerClass; class != "" && !balanced {
		errs = append(errs, field.Forbidden(at.Child("loadBalancerClass"), onlyBalancers))
	} else if class != "" {
		errs = append(errs, invalidForEach(at.Child("loadBalancerClass"), class, validation.IsQualifiedName(class))...)
	}
	policies := []corev1.ServiceExternalTrafficPolicy{corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal}
	switch policy := s.ExternalTrafficPolicy; {
	case policy == "":
	case !slices.Contains(policies, policy):
		errs = append(errs, field.NotSupported(at.Child("externalTrafficPolicy"), policy, policies))
	case !balanced && s.Type != corev1.ServiceTypeNodePort:
		errs = append(errs, field.Forbidden(at.Child("externalTrafficPolicy"), "it needs the type NodePort or LoadBalancer"))
	}
	return errs
}

func (s Spec) validateExternal(components map[string]bool, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, e := range s.External {
		at := at.Index(i)
		errs = slices.Concat(errs, invalidForEach(at.Child("name"), e.Name, validation.IsDNS1123Label(e.Name)), unique(components, e.Name, at.Child("name")))
		if strings.TrimSpace(e.Address) == "" {
			errs = append(errs, field.Required(at.Child("address"), ""))
		}
	}
	return errs
}
