package render

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// CAKeySecret returns the name of the Secret with a generated CA's private key. No pod mounts it.
func CAKeySecret(names topology.Names) string { return names.Workload() + "-ca-key" }

// CertificateSecret returns the name of the Secret with the members' certificate and key. It does not end in -tls,
// which is what users call their own.
func CertificateSecret(names topology.Names) string { return names.Workload() + "-member-certificate" }

// EmptySecret returns one of the component's Secrets, for the executor to fill.
func (c Component) EmptySecret(name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.in.finish(secret)
	return secret
}

// Hosts returns the names that any certificate of the component must be for.
func (c Component) Hosts() []string {
	site := c.in.Site
	hosts := slices.Clone(lo.FromPtr(site.Component.TLS).DNSNames)
	if len(c.in.ports()) > 0 && !site.Component.OwnTemplate {
		hosts = append(hosts, site.Names().MainService()+"."+site.Namespace+".svc")
	}
	for ordinal := range site.Members {
		hosts = append(hosts, site.Host(ordinal))
	}
	if c.in.TLS.Hosts != nil {
		hosts = append(hosts, c.in.TLS.Hosts(site)...)
	}
	return hosts
}

// DNSNames returns those of a generated certificate. The members are covered by a wildcard, so scaling needs no new one.
func (c Component) DNSNames() []string {
	site := c.in.Site
	services := []string{"*." + site.Names().HeadlessService()}
	for _, o := range c.Objects {
		if objects.KindOf(o) == objects.Service {
			services = append(services, o.GetName())
		}
	}
	names := slices.Clone(lo.FromPtr(site.Component.TLS).DNSNames)
	for _, name := range services {
		qualified := name + "." + site.Namespace
		names = append(names, name, qualified, qualified+".svc", qualified+".svc.cluster.local")
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func dependencyCAFile(name string) string { return path.Join("/etc/ballast/ca", name, certs.BundleKey) }

// tlsVariables returns the paths of the files. They are a part of the template, and not of the wiring's ConfigMap,
// or a container that restarts in an older pod would be told of files that it lacks.
func (in Input) tlsVariables() map[string]string {
	vars := map[string]string{}
	if in.Site.TLS != "" {
		vars["BALLAST_CERT_FILE"], vars["BALLAST_KEY_FILE"], vars["BALLAST_CA_FILE"] = ha.CertificateFile, ha.KeyFile, ha.CAFile
	}
	for _, d := range in.Dependencies {
		if d.TLS {
			vars["BALLAST_"+variable(d.Name)+"_CA_FILE"] = dependencyCAFile(d.Name)
		}
	}
	return vars
}

// mountTLS gives every container the component's certificate, and the CAs of its dependencies.
func (in Input) mountTLS(t *corev1.PodTemplateSpec) {
	mount := func(name, dir string, source corev1.ProjectedVolumeSource) {
		t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &source}})
		for _, c := range containers(&t.Spec) {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true})
		}
	}
	if names := in.Site.Names(); in.Site.TLS != "" {
		t.Annotations = objects.Merged(t.Annotations, map[string]string{ha.TLSAnnotation: string(in.Site.TLS)})
		own := corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			in.project(CertificateSecret(names), ha.CertificateFile, ha.KeyFile), in.project(names.CASecret(), ha.CAFile),
		}}
		// Servers refuse a key that others can read. A preset's members are in the files' group; other users may not be.
		if in.Site.Component.Engine != "" || t.Spec.SecurityContext != nil && t.Spec.SecurityContext.FSGroup != nil {
			own.DefaultMode = new(int32(0o440))
		}
		mount("ballast-tls", ha.TLSDir, own)
	}
	for _, d := range in.Dependencies {
		if d.TLS {
			secret := topology.Component{Name: d.Name, Names: d.Names}.NamesIn(in.Site.Cluster, "").CASecret()
			bundle := corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}}
			mount("ballast-ca-"+objects.Digest(d.Name), path.Dir(dependencyCAFile(d.Name)), corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{bundle}})
		}
	}
	vars := in.tlsVariables()
	for _, c := range containers(&t.Spec) {
		var env []corev1.EnvVar
		for _, name := range slices.Sorted(maps.Keys(vars)) {
			if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == name }) {
				env = append(env, corev1.EnvVar{Name: name, Value: vars[name]})
			}
		}
		c.Env = slices.Insert(c.Env, 0, env...) // later variables may refer to them
	}
}

// project returns some of the files in ha.TLSDir, from one Secret, and under the engine's names for them too.
func (in Input) project(secret string, files ...string) corev1.VolumeProjection {
	source := &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}
	for _, file := range files {
		key := strings.TrimPrefix(file, ha.TLSDir+"/")
		source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
		for _, other := range slices.Sorted(maps.Keys(in.TLS.Files)) {
			if in.TLS.Files[other] == file {
				source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: other})
			}
		}
	}
	return corev1.VolumeProjection{Secret: source}
}
