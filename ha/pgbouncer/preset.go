package pgbouncer

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/pgwire"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	pgbouncerID int64 = 999 // the user and the group

	// admin is the operator's user of the console. It hides a database user of its name.
	admin            = "ballast_pooler_admin"
	adminPasswordKey = "admin-password"

	loginDir  = "/etc/ballast/login"
	workDir   = "/run/pgbouncer"
	usersFile = workDir + "/users"
)

func preset(site ha.Site) ha.Preset {
	return ha.Preset{
		Template:     template(site),
		Ports:        []topology.Port{{Name: "postgres", Port: pgwire.Port, Protocol: corev1.ProtocolTCP}},
		InternalKeys: []string{adminPasswordKey},
		Quorum:       1,
		HoldsClients: holdsClients(site.Component),
	}
}

// loginSecret names the Secret of the user that looks up the others' passwords.
func loginSecret(site ha.Site) string {
	return cmp.Or(site.Component.CredentialsSecret, site.DependencySecret)
}

func template(site ha.Site) corev1.PodTemplateSpec {
	upstream := "BALLAST_" + strings.ToUpper(strings.ReplaceAll(site.Component.DependsOn[0], "-", "_"))
	pod := site.RestrictedPod(pgbouncerID, corev1.Container{
		Command: []string{"sh", "-c", literal(startScript(upstream))},
		Env: []corev1.EnvVar{
			{Name: "BALLAST_PGBOUNCER_CONFIG", Value: literal(config(site))},
			{Name: "BALLAST_PGBOUNCER_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: site.Names().InternalSecret()}, Key: adminPasswordKey,
			}}},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "pgbouncer-login", MountPath: loginDir, ReadOnly: true}, {Name: "pgbouncer-run", MountPath: workDir}},
		// It does not ask the database: a pooler that left its Service in a failover would refuse the clients that could wait.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(pgwire.Port)}},
			PeriodSeconds: 2, TimeoutSeconds: 5, FailureThreshold: 3,
		},
	})
	pod.AutomountServiceAccountToken = new(false)
	pod.Volumes = []corev1.Volume{
		{Name: "pgbouncer-login", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
			SecretName: loginSecret(site), DefaultMode: new(int32(0o440)),
			Items: []corev1.KeyToPath{{Key: "username", Path: "username"}, {Key: "password", Path: "password"}},
		}}},
		{Name: "pgbouncer-run", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
	}
	return corev1.PodTemplateSpec{Spec: pod}
}

// literal keeps the kubelet from expanding anything in a text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
