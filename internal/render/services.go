package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (in Input) services() []plan.Object {
	names, roles := in.Site.Names(), in.Preset.Roles
	headless := in.service(names.HeadlessService(), "")
	headless.Spec.ClusterIP = corev1.ClusterIPNone
	headless.Spec.PublishNotReadyAddresses = true // peers may need each other's names to become ready
	if len(headless.Spec.Ports) == 0 {            // only a headless Service may have none
		return []plan.Object{headless}
	}

	main := in.service(names.Workload(), roles.Primary)
	if in.Preset.OwnEndpoints {
		main.Spec.Selector = nil
	}
	if roles.Replica == "" {
		return []plan.Object{main, headless}
	}
	return []plan.Object{main, in.service(names.ReplicasService(), roles.Replica), headless}
}

// service selects the members that have a role, or with none all of them.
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
