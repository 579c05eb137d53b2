package minio

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	s3Port = 9000

	minioID  int64 = 1000 // the user and the group
	dataPath       = "/data"
	// drivePath is a subdirectory, because the volume's root may hold a lost+found that MinIO cannot
	// read.
	drivePath = dataPath + "/drive"

	userVariable, passwordVariable = "MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"
)

func preset(site ha.Site) ha.Preset {
	return ha.Preset{
		Template: template(site),
		Ports:    []topology.Port{{Name: "s3", Port: s3Port, Protocol: corev1.ProtocolTCP}},
		DataPath: dataPath,
		Username: "admin",
		Start:    ha.Together,
		// A member refuses peers whose program, pools or MINIO_ variables differ from its own.
		Update:     ha.Together,
		Quorum:     quorum(site),
		SoleCopies: soleCopies(site),

		FixedMembers: site.Component.OwnTemplate,
	}
}

// command returns the server's command line. It lists the pools, so adding one restarts every
// member, as MinIO requires. The host names omit the namespace, because MinIO identifies a pool by
// this text and a backup may be restored into another namespace.
func command(site ha.Site) []string {
	// The kubelet would expand $(NAME).
	binary := strings.ReplaceAll(cmp.Or(site.Component.Parameters[binaryParameter], "minio"), "$", "$$")
	words := []string{binary, "server", fmt.Sprintf("--address=:%d", s3Port)}
	names, scheme := site.Names(), "http"
	if site.TLS != "" {
		words, scheme = append(words, "--certs-dir="+ha.TLSDir), "https"
	}
	for _, p := range poolsOf(site) {
		if p.end == 1 {
			return append(words, drivePath)
		}
		words = append(words, fmt.Sprintf("%s://%s-{%d...%d}.%s:%d%s", scheme, names.Workload(), p.first, p.end-1, names.HeadlessService(), s3Port, drivePath))
	}
	return words
}

// readinessPath asks for a read quorum, so that the Service goes on serving reads when too many members
// are down for writes. The first revision asked for a write quorum.
func readinessPath(site ha.Site) string {
	if site.PresetRevision < 2 {
		return writeQuorumPath
	}
	return readQuorumPath
}

func template(site ha.Site) corev1.PodTemplateSpec {
	credential := func(key string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: site.CredentialsSecret()}, Key: key,
		}}
	}
	pod := site.RestrictedPod(minioID, corev1.Container{
		Command: command(site),
		Env: []corev1.EnvVar{
			{Name: userVariable, ValueFrom: credential("username")},
			{Name: passwordVariable, ValueFrom: credential("password")},
			{Name: "MINIO_UPDATE", Value: "off"},
			{Name: "MINIO_BROWSER", Value: "off"},
			// A new pod is ready as soon as it reaches its peers, but they count it as down while they
			// cache its old address, which is 30 seconds by default. Restarting the next member during
			// that time would cost them their quorum.
			{Name: "MINIO_DNS_CACHE_TTL", Value: "1s"},
			{Name: "HOME", Value: "/tmp"}, // it creates a folder for certificates there
		},
		// There is no liveness probe: a member without a quorum is waiting, not broken.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{
				HTTPGet: &corev1.HTTPGetAction{Path: readinessPath(site), Port: intstr.FromInt32(s3Port), Scheme: lo.Ternary(site.TLS == "", "", corev1.URISchemeHTTPS)},
			},
			PeriodSeconds:    3,
			TimeoutSeconds:   10,
			FailureThreshold: 3,
		},
	})
	pod.AutomountServiceAccountToken = new(false)
	// MinIO would compare the variables of a Service named minio-* between its members.
	pod.EnableServiceLinks = new(false)
	return corev1.PodTemplateSpec{Spec: pod}
}
