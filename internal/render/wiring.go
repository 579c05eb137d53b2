package render

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// Dependency describes how to reach a component that another one depends on.
type Dependency struct {
	Name string
	// External is the address of a dependency that runs outside the cluster. If it is set, the fields
	// below are empty.
	External string
	Names    topology.ObjectNames
	Members  int32
	Ports    []topology.Port
	// TLS says that it has CAs for its dependants to trust.
	TLS bool
}

// variables returns the environment variables that every container gets. docs/spec.md lists them.
func (in Input) variables() map[string]string {
	vars := map[string]string{"BALLAST_CLUSTER": in.Site.Cluster, "BALLAST_COMPONENT": in.Site.Component.Name, "BALLAST_NAMESPACE": in.Site.Namespace}
	in.addresses(vars, "BALLAST_", Dependency{Name: in.Site.Component.Name, Names: in.Site.Component.Names, Members: in.Site.Members, Ports: in.ports()})
	for _, d := range in.Dependencies {
		prefix := "BALLAST_" + variable(d.Name) + "_"
		if d.External == "" {
			in.addresses(vars, prefix, d)
			continue
		}
		vars[prefix+"ADDRESS"], vars[prefix+"ADDRESSES"], vars[prefix+"HOST"] = d.External, d.External, d.External
		if host, port, err := net.SplitHostPort(d.External); err == nil && !strings.ContainsAny(d.External, "/,") {
			vars[prefix+"HOST"], vars[prefix+"PORT"] = host, port
		}
	}
	return vars
}

func (in Input) addresses(vars map[string]string, prefix string, d Dependency) {
	site := in.Site
	site.Component.Name, site.Component.Names = d.Name, d.Names
	hosts := make([]string, d.Members)
	for i := range hosts {
		hosts[i] = site.Host(int32(i))
	}
	vars[prefix+"DOMAIN"], vars[prefix+"HOST"] = site.Domain(), site.Domain()
	vars[prefix+"HOSTS"], vars[prefix+"REPLICAS"] = strings.Join(hosts, ","), strconv.Itoa(len(hosts))
	if len(d.Ports) == 0 {
		return
	}
	for _, p := range d.Ports {
		vars[prefix+"PORT_"+variable(p.Name)] = strconv.Itoa(int(p.Port))
	}
	host, port := site.Names().MainService()+"."+site.Namespace+".svc", strconv.Itoa(int(d.Ports[0].Port))
	vars[prefix+"HOST"], vars[prefix+"PORT"], vars[prefix+"ADDRESS"] = host, port, host+":"+port
	vars[prefix+"ADDRESSES"] = strings.Join(hosts, ":"+port+",") + ":" + port
}

func variable(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

// wired reports whether the members get the variables. A template of its own gets them only for a field that needs them.
func (in Input) wired() bool {
	c := in.Site.Component
	return !c.OwnTemplate || len(c.DependsOn) > 0 || c.RoleLabel != nil && c.RoleLabel.Assigned
}

// readVariables gives every container the variables. They come from a ConfigMap, which is read
// only when a container starts, so a change in the number of members restarts no pod.
func (in Input) readVariables(spec *corev1.PodSpec) {
	source := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: WiringName(in.Site.Names())}}}
	pod := corev1.EnvVar{Name: "BALLAST_POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.name"}}}
	for _, c := range containers(spec) {
		c.EnvFrom = slices.Insert(c.EnvFrom, 0, source)
		if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == pod.Name }) {
			c.Env = slices.Insert(c.Env, 0, pod)
		}
	}
}

func (in Input) injectVariables(t *corev1.PodTemplateSpec) {
	in.readVariables(&t.Spec)
	// Members learn of a new or moved dependency only by restarting, so make it change the template.
	var stable []string
	for _, d := range in.Dependencies {
		stable = append(stable, d.Name+"="+d.External+objects.Hash(d.Ports))
	}
	if slices.Sort(stable); len(stable) > 0 {
		t.Annotations = objects.Merged(t.Annotations, map[string]string{objects.Dependencies: objects.Digest(stable...)})
	}
}

// WiringName returns the name of the ConfigMap that holds the containers' environment variables.
func WiringName(names topology.Names) string { return names.Workload() + "-wiring" }

// Wiring returns the ConfigMap that holds the containers' environment variables. primary is empty
// unless Ballast assigns the roles, or learns them by probing.
func (c Component) Wiring(primary string) *corev1.ConfigMap {
	wiring := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: WiringName(c.in.Site.Names())}, Data: maps.Clone(c.vars)}
	if primary != "" {
		wiring.Data["BALLAST_PRIMARY"], wiring.Data["BALLAST_PRIMARY_HOST"] = primary, primary+"."+c.in.Site.Domain()
	}
	c.in.finish(wiring)
	return wiring
}

// reference matches a variable in a file, in the syntax of env and command. A second $ escapes it.
var reference = regexp.MustCompile(`\$?\$\(BALLAST_\w*\)`)

// expand replaces a file's references to variables, and leaves all other text unchanged.
func expand(text string, vars map[string]string, at *field.Path) (string, field.ErrorList) {
	var errs field.ErrorList
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		value, known := vars[name]
		if !known && len(errs) == 0 {
			errs = append(errs, field.NotSupported(at, name, slices.Sorted(maps.Keys(vars))))
		}
		return cmp.Or(value, match)
	}), errs
}
