package zookeeper

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	clientPort   = 2181
	quorumPort   = 2888
	electionPort = 3888

	zookeeperID int64 = 1000 // the user and the group
	dataPath          = "/data"

	superuser        = "super"
	superPasswordKey = "super-password"
)

func preset(site ha.Site) ha.Preset {
	s, _ := parse(site.Component, nil) // validate has accepted it
	return ha.Preset{
		Template:     template(site, s.withTLS(site.TLS)),
		Ports:        clientPorts(site.TLS),
		DataPath:     dataPath,
		Objects:      []plan.Object{ensemble(site)},
		InternalKeys: []string{superPasswordKey},
		Start:        ha.Together,
		Refills:      true,
		Quorum:       site.Current/2 + 1,
		// Another template may not allow reconfiguration, and numbers its servers in its own way.
		FixedMembers: site.Component.OwnTemplate,
	}
}

// validateTemplate checks what a template shows of the one thing that the engine needs: an answer to srvr.
func validateTemplate(main corev1.Container, at *field.Path) field.ErrorList {
	if len(main.Ports) > 0 && !slices.ContainsFunc(main.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == clientPort }) {
		return field.ErrorList{field.Required(at.Child("ports"), fmt.Sprintf("the members must answer srvr on port %d, without TLS", clientPort))}
	}
	return nil
}

func ensembleName(names topology.Names) string { return names.Workload() + "-ensemble" }

// ensemble returns the ConfigMap that tells an empty member which servers to contact. A container
// reads it only when it starts, so a change restarts no member.
func ensemble(site ha.Site) *corev1.ConfigMap {
	var servers []string
	for ordinal := range site.Current {
		servers = append(servers, serverLine(site.Names(), ordinal))
	}
	// Without a volume, the data is lost with the pods, so their replacements must be allowed to
	// bootstrap a new ensemble.
	durable := slices.ContainsFunc(site.Component.AllVolumes(), func(v topology.Volume) bool { return v.Name == topology.DataVolume })
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: ensembleName(site.Names()), Labels: site.Names().Labels()},
		Data: map[string]string{
			"ZK_SERVERS":      strings.Join(servers, "\n"),
			"ZK_NEW_ENSEMBLE": strconv.FormatBool(!site.Initialized || !durable),
		},
	}
}

// template returns the pod template. It depends on neither the number of members nor their history.
func template(site ha.Site, s settings) corev1.PodTemplateSpec {
	names := site.Names()
	pod := site.RestrictedPod(zookeeperID, corev1.Container{
		Command: []string{"bash", "-c", startScript(site.TLS)},
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: ensembleName(names)},
		}}},
		Env: []corev1.EnvVar{
			{Name: "ZK_DOMAIN", Value: names.HeadlessService()},
			{Name: "ZK_CONFIG", Value: literal(s.configFile())},
			{Name: "ZK_CLASSPATH", Value: literal(s.classpath)},
			{Name: "ZK_HEAP", Value: fmt.Sprintf("%dm", s.heap/mebibyte)},
			{Name: "ZK_SUPER_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: names.InternalSecret()}, Key: superPasswordKey,
			}}},
		},
		Ports: []corev1.ContainerPort{
			{Name: "client", ContainerPort: clientPort, Protocol: corev1.ProtocolTCP},
			{Name: "quorum", ContainerPort: quorumPort, Protocol: corev1.ProtocolTCP},
			{Name: "election", ContainerPort: electionPort, Protocol: corev1.ProtocolTCP},
		},
		// There is no liveness probe: a member without a quorum is waiting, not broken.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"bash", "-c", readyScript}}},
			PeriodSeconds:    3,
			TimeoutSeconds:   5,
			FailureThreshold: 3,
		},
	})
	pod.AutomountServiceAccountToken = new(false)
	pinOwnName(&pod, site)
	return corev1.PodTemplateSpec{Spec: pod}
}

// pinOwnName puts the member's name into its /etc/hosts, which only an init container can prepare.
//
// ZooKeeper resolves its own name only once, when DNS may have no record yet or still have the
// previous pod's. A leader that finds a different address in a new membership concludes that it was
// removed. If that is the ensemble's first membership, it remains the leader and every member is
// ready, but no write is ever committed.
func pinOwnName(pod *corev1.PodSpec, site ha.Site) {
	// The file is on the data volume, because an emptyDir would block a plain kubectl drain.
	main := &pod.Containers[0]
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: topology.DataVolume, MountPath: "/etc/hosts", SubPath: hostsFile, ReadOnly: true})
	pod.InitContainers = append(pod.InitContainers, corev1.Container{
		Name:    "zookeeper-hosts",
		Image:   main.Image,
		Command: []string{"bash", "-c", hostsScript},
		Env: []corev1.EnvVar{
			{Name: "ZK_DOMAIN", Value: site.Names().HeadlessService()},
			{Name: "ZK_ADDRESS", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "status.podIP"}}},
		},
		VolumeMounts:    []corev1.VolumeMount{{Name: topology.DataVolume, MountPath: dataPath}},
		Resources:       *site.Component.Resources.DeepCopy(), // so the pod keeps its class of service, and passes a quota
		SecurityContext: main.SecurityContext.DeepCopy(),
	})
}

// literal keeps the kubelet from expanding $(NAME) in a user's text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
