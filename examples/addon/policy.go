package main

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/examples/addon/internal/etcd"
	"github.com/ballast-k8s/ballast/examples/addon/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/topology"
)

// networkPolicy returns an object that the addon adds to the component. Ballast labels it, repairs
// it and deletes it. It is the members' only protection, so the cluster's network must enforce
// NetworkPolicies.
func networkPolicy(names topology.Names, spec v1alpha1.EtcdSpec, home string) *networkingv1.NetworkPolicy {
	members := metav1.LabelSelector{MatchLabels: names.Labels()}
	controller := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: home}}}
	clients := spec.Clients
	if len(clients) == 0 {
		clients = []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
	}
	allow := func(port int32, from ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
		return networkingv1.NetworkPolicyIngressRule{From: from, Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(port))}}}
	}
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: names.Workload()},
		Spec: networkingv1.NetworkPolicySpec{PodSelector: members, Ingress: []networkingv1.NetworkPolicyIngressRule{
			allow(etcd.PeerPort, networkingv1.NetworkPolicyPeer{PodSelector: &members}),
			allow(etcd.ClientPort, controller),
			allow(etcd.ClientPort, clients...),
		}},
	}
}
