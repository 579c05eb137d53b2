package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (in Input) services(pod *corev1.PodSpec) ([]plan.Object, field.ErrorList) {
	all := in.standardServices(pod)
	var errs field.ErrorList
	for i, spec := range in.Site.Component.Services {
		s, found := in.extraService(spec, in.Path.Child("services").Index(i))
		if errs = append(errs, found...); spec.To != topology.ToEach {
			all = append(all, s)
			continue
		}
		for ordinal := range in.Site.Members {
			each := s.DeepCopy()
			each.Name = fmt.Sprintf("%s-%d", s.Name, ordinal)
			each.Spec.Selector[appsv1.StatefulSetPodNameLabel] = in.Site.Names().Member(ordinal)
			all = append(all, each)
		}
	}
	return all, errs
}

func (in Input) standardServices(pod *corev1.PodSpec) []plan.Object {
	if in.Site.Component.OwnTemplate {
		return nil
	}
	names, roles := in.Site.Names(), in.Preset.Roles
	headless := in.service(names.HeadlessService(), "")
	if in.Site.Component.PublishPeerPorts {
		headless.Spec.Ports = append(headless.Spec.Ports, peerPorts(pod, in.Site.Component.Name, headless.Spec.Ports)...)
	}
	headless.Spec.ClusterIP = corev1.ClusterIPNone
	headless.Spec.PublishNotReadyAddresses = true // peers may need each other's names to become ready
	if len(in.ports()) == 0 {                     // only a headless Service may have none
		return []plan.Object{headless}
	}

	main := in.service(names.MainService(), roles.Primary)
	if in.Preset.OwnEndpoints {
		main.Spec.Selector = nil
	}
	if roles.Replica == "" {
		return []plan.Object{main, headless}
	}
	return []plan.Object{main, in.service(names.ReplicasService(), roles.Replica), headless}
}

// peerPorts returns the main container's ports that are not listed yet.
func peerPorts(pod *corev1.PodSpec, main string, listed []corev1.ServicePort) []corev1.ServicePort {
	return lo.FilterMap(cmp.Or(containerNamed(pod, main), &corev1.Container{}).Ports, func(p corev1.ContainerPort, _ int) (corev1.ServicePort, bool) {
		port := corev1.ServicePort{Port: p.ContainerPort, TargetPort: intstr.FromInt32(p.ContainerPort), Protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP)}
		port.Name = cmp.Or(p.Name, strings.ToLower(fmt.Sprintf("%s-%d", port.Protocol, port.Port)))
		return port, !slices.ContainsFunc(listed, func(q corev1.ServicePort) bool { return q.Port == port.Port && q.Protocol == port.Protocol })
	})
}

func (in Input) extraService(spec topology.Service, at *field.Path) (*corev1.Service, field.ErrorList) {
	var errs field.ErrorList
	roles := in.Preset.Roles
	role := map[topology.Audience]string{"": roles.Primary, topology.ToPrimary: roles.Primary, topology.ToReplicas: roles.Replica}[spec.To]
	if role == "" && (spec.To == topology.ToPrimary || spec.To == topology.ToReplicas) {
		errs = append(errs, field.Invalid(at.Child("to"), spec.To, "the component's members have no role label"))
	}
	s := in.service(in.Site.Names().Service(spec.Name), role)
	s.Annotations, s.Spec.Type = maps.Clone(spec.Annotations), cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)

	s.Labels, s.Spec.ExternalTrafficPolicy = maps.Clone(spec.Labels), spec.ExternalTrafficPolicy
	s.Spec.LoadBalancerSourceRanges, s.Spec.LoadBalancerClass = slices.Clone(spec.LoadBalancerSourceRanges), lo.EmptyableToPtr(spec.LoadBalancerClass)
	known := lo.Map(s.Spec.Ports, func(p corev1.ServicePort, _ int) string { return p.Name })
	if len(known) == 0 {
		errs = append(errs, field.Required(in.Path.Child("ports"), "a Service needs a port"))
	}
	for i, name := range spec.Ports {
		if !slices.Contains(known, name) {
			errs = append(errs, field.NotSupported(at.Child("ports").Index(i), name, known))
		}
	}
	s.Spec.Ports = slices.DeleteFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return len(spec.Ports) > 0 && !slices.Contains(spec.Ports, p.Name) })
	return s, errs
}

// service returns a Service that selects the members with the role, or all members if role is
// empty.
func (in Input) service(name, role string) *corev1.Service {
	s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Selector: in.Site.Names().Labels()}}
	if role != "" {
		s.Spec.Selector[in.Preset.Roles.Key] = role
	}
	for _, p := range in.ports() {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Name: p.Name, Port: p.Port, TargetPort: intstr.FromInt32(p.Port), Protocol: p.Protocol})
	}
	return s
}

// ports returns the preset's ports, then the spec's.
func (in Input) ports() []topology.Port {
	ports := slices.Concat(in.Preset.Ports, in.Site.Component.Ports)
	for i := range ports {
		ports[i].Protocol = cmp.Or(ports[i].Protocol, corev1.ProtocolTCP)
	}
	return ports
}
