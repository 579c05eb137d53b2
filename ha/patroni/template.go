package patroni

import (
	"cmp"
	"encoding/json"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/ha"
)

// template returns the pod template. It depends on neither the number of members nor any dynamic
// setting, so changing those restarts no member.
func template(site ha.Site, s settings) corev1.PodTemplateSpec {
	const shm = "patroni-shm"
	pod := site.RestrictedPod(postgresID, corev1.Container{
		Command:      []string{"sh", "-c", startScript(site)},
		Env:          environment(site, s),
		Ports:        containerPorts(),
		VolumeMounts: []corev1.VolumeMount{{Name: shm, MountPath: "/dev/shm"}},
		// There is no liveness probe: a restart in the middle of crash recovery starts it over.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{
				HTTPGet: &corev1.HTTPGetAction{Path: readinessPath(site.PresetRevision), Port: intstr.FromInt32(apiPort), Scheme: lo.Ternary(site.TLS == "", "", corev1.URISchemeHTTPS)},
			},
			PeriodSeconds:    2,
			TimeoutSeconds:   5,
			FailureThreshold: 3,
		},
	})
	pod.ServiceAccountName = site.Names().Workload()
	// Patroni would read the variables of a Service named patroni-* as its configuration.
	pod.EnableServiceLinks = new(false)
	pod.TerminationGracePeriodSeconds = new(int64(60))
	// Parallel queries outgrow the runtime's 64 MB of shared memory.
	pod.Volumes = []corev1.Volume{{Name: shm, VolumeSource: corev1.VolumeSource{
		EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
	}}}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: scopeLabels(site.Names())}, Spec: pod}
}

// readinessPath lifts, from revision 2 on, Patroni 4.1's limit on a replica's replay lag. One long query can
// exceed it on every replica at once. Earlier versions have no limit, and ignore the parameter.
func readinessPath(revision int) string {
	if revision < 2 {
		return "/readiness"
	}
	return "/readiness?lag=" + strconv.FormatInt(math.MaxInt64, 10)
}

func containerPorts() []corev1.ContainerPort {
	return []corev1.ContainerPort{
		{Name: postgresPortName, ContainerPort: postgresPort, Protocol: corev1.ProtocolTCP},
		{Name: "patroni", ContainerPort: apiPort, Protocol: corev1.ProtocolTCP},
	}
}

func environment(site ha.Site, s settings) []corev1.EnvVar {
	credentials, internal := site.CredentialsSecret(), site.Names().InternalSecret()
	env := []corev1.EnvVar{
		fromField("PATRONI_NAME", "metadata.name"),
		fromField("PATRONI_KUBERNETES_NAMESPACE", "metadata.namespace"),
		fromField("PATRONI_KUBERNETES_POD_IP", "status.podIP"),
		{Name: "PATRONI_POSTGRESQL_CONNECT_ADDRESS", Value: "$(PATRONI_KUBERNETES_POD_IP):" + strconv.Itoa(postgresPort)},
		{Name: "PATRONI_RESTAPI_CONNECT_ADDRESS", Value: "$(PATRONI_KUBERNETES_POD_IP):" + strconv.Itoa(apiPort)},
		// Use a subdirectory, because the mount point may hold lost+found and Patroni cannot rename it.
		literal("PATRONI_POSTGRESQL_DATA_DIR", path.Join(dataMount(site), "pgdata")),
		fromSecret("PATRONI_SUPERUSER_USERNAME", credentials, corev1.BasicAuthUsernameKey),
		fromSecret("PATRONI_SUPERUSER_PASSWORD", credentials, corev1.BasicAuthPasswordKey),
		literal("PATRONI_REPLICATION_USERNAME", replicationUser),
		fromSecret("PATRONI_REPLICATION_PASSWORD", internal, replicationPasswordKey),
		literal("PATRONI_RESTAPI_USERNAME", apiUser),
		fromSecret("PATRONI_RESTAPI_PASSWORD", internal, apiPasswordKey),
		literal("BALLAST_PATRONI_CONFIG", staticConfig(site, s)),
		// These let psql and patronictl work under kubectl exec.
		literal("PGHOST", socketDir),
		literal("PATRONICTL_CONFIG_FILE", "/tmp/patroni.yaml"),
	}
	if s.binDir != "" {
		env = append(env, literal("PATRONI_POSTGRESQL_BIN_DIR", s.binDir))
	}
	if dir := s.walDir(site); dir != "" {
		env = append(env, literal("BALLAST_PG_WAL_DIR", dir))
	}
	if site.Component.Backup != nil {
		env = append(env, literal("BALLAST_PGBACKREST", pgBackRestSettings))
	}
	return append(env, verifyingVariables(site, s)...)
}

// literal returns a variable in whose value the kubelet expands nothing.
func literal(name, value string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, Value: strings.ReplaceAll(value, "$", "$$")}
}

func fromField(name, fieldPath string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: fieldPath},
	}}
}

func fromSecret(name, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
	}}
}

// staticConfig returns Patroni's configuration file. It is written as JSON, which is valid YAML and
// quotes every string, so no value can be misread as another type.
func staticConfig(site ha.Site, s settings) string {
	kubernetes := document{
		"labels":      site.Names().Labels(),
		"scope_label": scopeLabel,
		"role_label":  roleLabel,
		// Patroni 4 would write "primary". Patroni 3.0 knows only "master", and ignores these.
		"leader_label_value":         primaryLabelValue,
		"standby_leader_label_value": primaryLabelValue,
	}
	if s.endpoints {
		// The primary writes these into the main Service's Endpoints, where they must match by name.
		ports := []document{{"name": postgresPortName, "port": postgresPort}}
		for _, p := range site.Component.Ports {
			ports = append(ports, document{"name": p.Name, "port": p.Port, "protocol": cmp.Or(p.Protocol, corev1.ProtocolTCP)})
		}
		kubernetes["use_endpoints"], kubernetes["ports"] = true, ports
	}
	restapi, parameters := document{"listen": "*:" + strconv.Itoa(apiPort)}, document{"unix_socket_directories": socketDir}
	postgresql := document{
		"listen": "*:" + strconv.Itoa(postgresPort),
		"pgpass": "/tmp/pgpass",
		// Through the socket, Patroni keeps control of a server whose passwords have changed.
		"use_unix_socket":      true,
		"use_unix_socket_repl": true,
		"parameters":           parameters,
	}
	if len(s.hba) == 0 {
		postgresql["pg_hba"] = append(plainRefusals(site), defaultHBA()...)
	}
	bootstrap := document{
		// Patroni needs this key, and reads it only if amend's settings are missing.
		"dcs":    document{"check_timeline": true},
		"initdb": []any{document{"encoding": "UTF8"}, "data-checksums"},
	}
	if site.PresetRevision >= 2 {
		bootstrap["post_bootstrap"] = postBootstrap
	}
	if dir := s.walDir(site); dir != "" {
		addWALDir(bootstrap, postgresql, dir)
	}
	config := document{"scope": scopeOf(site), "kubernetes": kubernetes, "restapi": restapi, "bootstrap": bootstrap, "postgresql": postgresql}
	if site.Component.Backup != nil { // as a dynamic setting, it would also ask the old pods for a restart
		parameters["archive_mode"] = "on"
	}
	if site.TLS != "" {
		addTLS(config, restapi, parameters)
	}
	return encode(config)
}

// document is a JSON object.
type document = map[string]any

// encode returns v as JSON, with sorted keys.
func encode(v any) string {
	// Only strings, numbers, booleans and collections of those get here, and they always encode.
	text, _ := json.Marshal(v)
	return string(text)
}
