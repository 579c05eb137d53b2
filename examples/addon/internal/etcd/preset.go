package etcd

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	dataPath         = "/var/lib/etcd"
	configPath       = "/etc/etcd"
	nobody     int64 = 65534
)

func preset(site ha.Site) ha.Preset {
	// The files depend on the number of members. They stay out of the template, so scaling restarts
	// no pod.
	files := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: site.Names().Workload() + "-members"}, Data: map[string]string{}}
	for ordinal := range site.Members {
		files.Data[site.Names().Member(ordinal)] = configFile(site, ordinal)
	}
	return ha.Preset{
		Template: template(site, files.Name),
		Ports:    []topology.Port{{Name: "client", Port: ClientPort}},
		DataPath: dataPath,
		Objects:  []plan.Object{files},
		Start:    ha.Together,
		Refills:  true,
		Quorum:   site.Current/2 + 1,
	}
}

// configFile returns one member's configuration. Only an empty member reads the initial-* keys.
func configFile(site ha.Site, ordinal int32) string {
	// A joining member must list exactly the members that etcd has once it has been added.
	var roster []string
	for peer := range max(site.Current, ordinal+1) {
		roster = append(roster, site.Names().Member(peer)+"="+peerURL(site, site.Names().Member(peer)))
	}
	state := "new"
	if site.Initialized {
		state = "existing"
	}
	name := site.Names().Member(ordinal)
	text, _ := json.MarshalIndent(map[string]any{ // strings and booleans; JSON is YAML
		"name":                        name,
		"data-dir":                    dataPath + "/data",
		"listen-client-urls":          url("0.0.0.0", ClientPort),
		"listen-peer-urls":            url("0.0.0.0", PeerPort),
		"advertise-client-urls":       url(site.Host(ordinal), ClientPort),
		"initial-advertise-peer-urls": peerURL(site, name),
		"initial-cluster":             strings.Join(roster, ","),
		"initial-cluster-state":       state,
		"enable-grpc-gateway":         true,
		"pre-vote":                    true, // or a returning member would force an election
		"logger":                      "zap",
	}, "", "  ")
	return string(text)
}

func url(host string, port int) string { return fmt.Sprintf("http://%s:%d", host, port) }

func peerURL(site ha.Site, member string) string { return url(member+"."+site.Domain(), PeerPort) }

func template(site ha.Site, files string) corev1.PodTemplateSpec {
	pod := site.RestrictedPod(nobody, corev1.Container{
		Command:      []string{"etcd", "--config-file=" + configPath + "/$(BALLAST_POD)"},
		Ports:        []corev1.ContainerPort{{Name: "peer", ContainerPort: PeerPort}},
		VolumeMounts: []corev1.VolumeMount{{Name: "members", MountPath: configPath, ReadOnly: true}},
		// The check goes through the Raft log, so a ready member has a quorum and has caught up.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/health", Port: intstr.FromInt32(ClientPort)}},
			PeriodSeconds: 2, TimeoutSeconds: 2,
		},
	})
	pod.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true)
	pod.AutomountServiceAccountToken = new(false)
	pod.Volumes = []corev1.Volume{{Name: "members", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: files}},
	}}}
	return corev1.PodTemplateSpec{Spec: pod}
}
