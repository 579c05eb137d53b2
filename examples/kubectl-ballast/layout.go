package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/topology"
)

// layout is a StatefulSet that somebody else has made, and what is around it in its namespace.
type layout struct {
	set             *appsv1.StatefulSet
	members, others []corev1.Pod
	services        corev1.ServiceList
	pdbs            policyv1.PodDisruptionBudgetList
}

// describe returns the component that a StatefulSet is already.
func (s *session) describe(ctx context.Context, set *appsv1.StatefulSet, f adoptFlags) (c topology.Component, findings []finding, err error) {
	l, in := layout{set: set}, client.InNamespace(set.Namespace)
	var pods corev1.PodList
	if err := errors.Join(s.client.List(ctx, &pods, in), s.client.List(ctx, &l.services, in), s.client.List(ctx, &l.pdbs, in)); err != nil {
		return c, nil, err
	}
	l.members, l.others = lo.FilterReject(pods.Items, func(pod corev1.Pod, _ int) bool { return metav1.IsControlledBy(&pod, set) })
	c = topology.Component{
		Engine: lo.Ternary(f.engine == genericEngine, "", f.engine), Replicas: set.Spec.Replicas, OwnTemplate: true,
		Names: topology.ObjectNames{StatefulSet: set.Name, HeadlessService: set.Spec.ServiceName}, Adopt: &topology.Adoption{UID: set.UID},
	}
	if c.Name, err = l.mainContainer(f.container); err != nil {
		return c, nil, err
	}
	for _, t := range set.Spec.VolumeClaimTemplates {
		c.Volumes = append(c.Volumes, topology.Volume{Name: t.Name, Size: *t.Spec.Resources.Requests.Storage(), StorageClassName: t.Spec.StorageClassName})
	}
	template := set.Spec.Template.DeepCopy()
	delete(template.Annotations, "kubectl.kubernetes.io/restartedAt")
	c.Template = &runtime.RawExtension{}
	if c.Template.Raw, err = json.Marshal(template); err != nil {
		return c, nil, err
	}
	c.Names.PodDisruptionBudget, findings = l.pdb()
	c.Names.Service = l.service(l.members)
	if f.engine == "patroni" {
		err = s.describePatroni(ctx, l, &c)
	}
	findings = append(findings, l.ownedServices(cmp.Or(c.Names.Service, set.Name))...)
	if c.Names.Service == set.Name { // the default
		c.Names.Service = ""
	}
	main, _ := lo.Find(template.Spec.Containers, func(container corev1.Container) bool { return container.Name == c.Name })
	if main.ReadinessProbe == nil {
		findings = append(findings, finding{text: c.Name + " has no readiness probe, so a drain can take a new pod for a working member until the operator has probed it. Add one after the adoption."})
	}
	return c, findings, err
}

func (l layout) mainContainer(given string) (string, error) {
	containers := l.set.Spec.Template.Spec.Containers
	names := lo.Map(containers, func(c corev1.Container, _ int) string { return c.Name })
	if given != "" && !slices.Contains(names, given) {
		return "", exitf(exitUsage, "--container %q: the template has %s", given, strings.Join(names, ", "))
	}
	isPVC := func(m corev1.VolumeMount) bool {
		return slices.ContainsFunc(l.set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == m.Name })
	}
	guess := lo.FindOrElse(containers, containers[0], func(c corev1.Container) bool { return slices.ContainsFunc(c.VolumeMounts, isPVC) })
	return lo.CoalesceOrEmpty(given, guess.Name), nil
}

// service returns the name of a Service with an address that selects exactly these members, or "".
func (l layout) service(members []corev1.Pod) string {
	found, _ := lo.Find(l.services.Items, func(s corev1.Service) bool {
		selects := func(pod corev1.Pod) bool {
			return labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
		}
		return len(s.Spec.Selector) > 0 && s.Spec.ClusterIP != corev1.ClusterIPNone &&
			len(members) > 0 && lo.EveryBy(members, selects) && lo.CountBy(l.members, selects) == len(members)
	})
	return found.Name
}

// ownedServices finds the further Services that the StatefulSet's owner would take with it. The planner sees to those that the members need.
func (l layout) ownedServices(main string) []finding {
	return lo.FilterMap(l.services.Items, func(s corev1.Service, _ int) (finding, bool) {
		owner := metav1.GetControllerOf(&s)
		shared := owner != nil && slices.ContainsFunc(l.set.OwnerReferences, func(r metav1.OwnerReference) bool { return r.UID == owner.UID })
		return finding{text: fmt.Sprintf("Service/%[2]s goes when the StatefulSet's present owner does. If clients use it, keep it:\n"+
			`  kubectl -n %[1]s patch service %[2]s --type=merge -p '{"metadata":{"ownerReferences":null}}'`, s.Namespace, s.Name),
		}, shared && s.Name != main && s.Name != l.set.Spec.ServiceName
	})
}

// pdb returns the PodDisruptionBudget to take over. The Eviction API refuses a pod that two of them select.
func (l layout) pdb() (name string, findings []finding) {
	for _, pdb := range l.pdbs.Items {
		selector, _ := metav1.LabelSelectorAsSelector(pdb.Spec.Selector) // the server has validated it
		selects := func(pod corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }
		switch {
		case !slices.ContainsFunc(l.members, selects):
		case slices.ContainsFunc(l.others, selects):
			findings = append(findings, finding{"PodDisruptionBudget/" + pdb.Name + " selects the members and other pods too. Narrow it to the others, or no member can be evicted.", true})
		case name != "":
			findings = append(findings, finding{"PodDisruptionBudget/" + pdb.Name + " selects the members, as " + name + " does. Delete it, or no member can be evicted.", true})
		default:
			name = pdb.Name
		}
	}
	return name, findings
}

// describePatroni finds Patroni's state by the lock that a member holds, and the role label by that member's.
func (s *session) describePatroni(ctx context.Context, l layout, c *topology.Component) error {
	for _, kind := range []string{"ConfigMap", "Endpoints"} {
		list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
		if err := s.client.List(ctx, &list, client.InNamespace(l.set.Namespace)); err != nil {
			return err
		}
		for _, lock := range list.Items {
			primary, held := lo.Find(l.members, func(pod corev1.Pod) bool { return pod.Name == lock.Annotations["leader"] })
			if !held || lock.Annotations["renewTime"] == "" {
				continue
			}
			c.Parameters = topology.Parameters{"scope": strings.TrimSuffix(lock.Name, "-leader")}
			c.Names.Service, c.RoleLabel = l.service([]corev1.Pod{primary}), patroniRoleLabel(primary)
			if kind == "Endpoints" {
				c.Parameters, c.Names.Service = topology.Parameters{"scope": lock.Name, "dcs": "endpoints"}, lock.Name
			}
			return nil
		}
	}
	return nil // the planner says that it finds no state
}

func patroniRoleLabel(primary corev1.Pod) *topology.RoleLabel {
	for _, key := range []string{"spilo-role", "role"} {
		if value := primary.Labels[key]; value == "master" || value == "primary" {
			return &topology.RoleLabel{Key: key, Primary: value}
		}
	}
	return nil
}
