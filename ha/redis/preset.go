package redis

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	redisPort    = 6379
	sentinelPort = 26379

	redisID     int64 = 999 // the user and the group
	dataPath          = "/data"
	membersPath       = "/etc/redis-members"

	// admin is the Redis user of the replicas, the Sentinels, the scripts and the operator.
	admin            = "ballast"
	adminPasswordKey = "admin-password"
)

func preset(site ha.Site) ha.Preset {
	s, _ := parse(site.Component, nil) // validate has accepted it
	return ha.Preset{
		Template:     template(site, s.withTLS(site.TLS)),
		Ports:        servicePorts(site.TLS),
		DataPath:     dataPath,
		Objects:      []plan.Object{members(site)},
		Username:     "default",
		InternalKeys: []string{adminPasswordKey},
		Roles:        ha.RoleLabel{Key: "role", Primary: "primary", Replica: "replica"},
		Start:        ha.PrimaryFirst,
		Refills:      true,
		// After a failover, the main Service has no primary until the next probe.
		ProbeInterval: 2 * time.Second,
	}
}

func membersName(names topology.Names) string { return names.Workload() + "-members" }

// members returns the ConfigMap with what changes in a component's life, and must restart no member.
func members(site ha.Site) *corev1.ConfigMap {
	// Without a volume, the data is lost with the pods, so their replacements must be allowed to
	// begin with none.
	durable := slices.ContainsFunc(site.Component.AllVolumes(), func(v topology.Volume) bool { return v.Name == topology.DataVolume })
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: membersName(site.Names()), Labels: site.Names().Labels()},
		Data: map[string]string{
			"count":     strconv.Itoa(int(max(site.Current, 1))),
			"bootstrap": strconv.FormatBool(!site.Initialized || !durable),
		},
	}
}

// template returns the pod template. It depends on neither the number of members nor their history.
func template(site ha.Site, s settings) corev1.PodTemplateSpec {
	configMap := corev1.LocalObjectReference{Name: membersName(site.Names())}
	env := []corev1.EnvVar{
		{Name: "REDIS_DOWN_AFTER_MS", Value: strconv.FormatInt(s.downAfter.Milliseconds(), 10)},
		fromSecret("REDIS_USERNAME", site.CredentialsSecret(), "username"),
		fromSecret("REDIS_PASSWORD", site.CredentialsSecret(), "password"),
		fromSecret("REDISCLI_AUTH", site.Names().InternalSecret(), adminPasswordKey),
	}
	pod := site.RestrictedPod(redisID, corev1.Container{
		Command: command(site.TLS, serverScript),
		Env: slices.Concat(env, []corev1.EnvVar{
			{Name: "REDIS_CONFIG", Value: literal(s.configFile())},
			{Name: "REDIS_BOOTSTRAP", ValueFrom: &corev1.EnvVarSource{
				ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: configMap, Key: "bootstrap"},
			}},
		}),
		// There is no liveness probe: Sentinel replaces a primary that hangs.
		ReadinessProbe: readiness(corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: command(site.TLS, readyScript)}}),
	})
	pod.Containers = append(pod.Containers, corev1.Container{
		Name:            site.Component.Name + "-sentinel",
		Image:           site.Component.Image,
		Command:         command(site.TLS, sentinelScript),
		Env:             env,
		VolumeMounts:    []corev1.VolumeMount{{Name: "redis-members", MountPath: membersPath, ReadOnly: true}},
		ReadinessProbe:  sentinelReadiness(site.TLS),
		Resources:       sentinelResources(site.Component.Resources),
		SecurityContext: pod.Containers[0].SecurityContext.DeepCopy(),
	})
	pod.Volumes = []corev1.Volume{{Name: "redis-members", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: configMap},
	}}}
	pod.AutomountServiceAccountToken = new(false)
	return corev1.PodTemplateSpec{Spec: pod}
}

func readiness(handler corev1.ProbeHandler) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: handler, PeriodSeconds: 3, TimeoutSeconds: 5, FailureThreshold: 3}
}

// sentinelReadiness speaks TLS where that is required, as Sentinel logs each connection that ends before its handshake.
func sentinelReadiness(mode ha.TLSMode) *corev1.Probe {
	if mode == ha.TLSRequired {
		return readiness(corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: command(mode, "redis-cli --user "+admin+" -p 26379 ping")}})
	}
	return readiness(corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(sentinelPort)}})
}

// sentinelResources gives Sentinel a fixed amount of each resource that the main container names, so that
// the pod passes a quota, and stays Guaranteed if it was. It always requests CPU: a Sentinel that is kept
// waiting for two seconds distrusts its clock, and does not act for the next thirty.
func sentinelResources(main corev1.ResourceRequirements) corev1.ResourceRequirements {
	cpu, memory := resource.MustParse("100m"), resource.MustParse("64Mi")
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: cpu}, Limits: corev1.ResourceList{}}
	if !main.Limits.Cpu().IsZero() {
		r.Limits[corev1.ResourceCPU] = cpu
	}
	if !main.Requests.Memory().IsZero() {
		r.Requests[corev1.ResourceMemory] = memory
	}
	if !main.Limits.Memory().IsZero() {
		r.Limits[corev1.ResourceMemory] = memory
	}
	return r
}

func fromSecret(variable, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key,
	}}}
}

// literal keeps the kubelet from expanding $(NAME) in a user's text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
