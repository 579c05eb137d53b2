// Package model simulates the replicated systems that run in pods. It has three kinds: a primary with
// replicas that compete for a leader lock, like Patroni; one whose members publish nothing, like Redis with
// Sentinel; and a quorum system, like ZooKeeper.
//
// The data on a volume is reduced to an ID, a timeline and a count of writes. That is enough to
// know which writes were acknowledged and which volumes hold them, so a wrong start order loses
// data here as it does in production. Each change of primary is recorded as a [Succession], which
// says how many writes were lost and whether an operator could have prevented the loss.
//
// Callers must hold the API server's lock, except where a comment says otherwise.
package model

import (
	"cmp"
	"path"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
	"github.com/ballast-k8s/ballast/topology"
)

// Model is the software in the pods of every simulated component.
type Model struct {
	cluster *kube.Cluster
	systems []*System
	// disks are keyed by volume, not by PVC, so that a restored PVC finds its data.
	disks map[string]*disk

	// files are those of the running pods. lapsed holds, by bundle, when a certificate under it was last seen expired.
	files  []*files
	lapsed map[string]time.Time

	repositories repositories
	// versions are the major versions that each image can run.
	versions map[string][]string

	blamed      map[types.UID]blame
	successions []Succession
}

// disk is what one volume holds.
type disk struct {
	// id identifies the data. It is empty on an empty disk.
	id string
	// version is its major version, if the image that made it has any.
	version string
	// branch tells apart the data of a restore from that of its source, which has the same id.
	branch int
	// timeline rises with each promotion, and position with each write.
	timeline, position int64
	// stranded means that the data cannot catch up, because no primary has kept the writes that it
	// needs.
	stranded bool
	// partial means that a copy has begun and not ended. Its timeline and position are zero until then.
	partial bool
}

func (d *disk) incomplete() bool { return d.id == "" || d.partial }

// Traits say how an engine learns what its members do.
type Traits struct {
	// Probed means that the engine has a probe. Its members then publish no more than Patroni's do: a stalled
	// one seems to replicate, and positions are up to renewPeriod old. Otherwise they publish the truth.
	Probed bool
	// ProbeOnly means that the members publish nothing at all.
	ProbeOnly bool
	// Own is set for an engine that keeps its own Interpret and Amend.
	Own       *Format
	Passwords Passwords
	// TLSTogether is the step towards TLS for which all members restart at once, if there is one.
	TLSTogether ha.TLSMode
}

// New installs a model in the cluster's pods.
func New(c *kube.Cluster) *Model {
	m := &Model{cluster: c, disks: map[string]*disk{}, blamed: map[types.UID]blame{}, lapsed: map[string]time.Time{}}
	m.repositories.lineages, m.versions = map[string]*lineage{}, map[string][]string{}
	c.Software, c.Work = append(c.Software, m), m.work
	return m
}

// Register makes a component's pods run the model that suits its preset.
func (m *Model) Register(site ha.Site, preset ha.Preset, traits Traits) {
	s := m.System(site.Namespace, site.Names().Workload())
	if s == nil {
		s = &System{
			model: m, api: m.cluster.API, namespace: site.Namespace, name: site.Names().Workload(),
			sick: map[affliction]time.Time{}, failedAt: map[string]time.Time{}, goodAt: map[string]time.Time{},
		}
		m.systems = append(m.systems, s)
	}
	s.names, s.size = site.Names(), int(cmp.Or(site.Current, site.Members, site.Component.Size()))
	s.order, s.roles, s.ownEndpoints = preset.Start, preset.Roles, preset.OwnEndpoints
	s.together, s.confirms, s.fixed = preset.Update == ha.Together, preset.ConfirmsSettings, preset.FixedMembers
	s.traits, s.wanted, s.probeInterval = traits, settingsOf(site.Component.Parameters), preset.ProbeInterval
	s.archive, s.restores = site.Archive, site.Component.RestoreFrom != nil
	s.credentials, s.internalKeys = site.CredentialsSecret(), slices.Clone(preset.InternalKeys)
	if site.Component.OwnTemplate {
		s.credentials, s.internalKeys = "", nil
	}
	s.store.refs, s.store.labels = slices.Clone(preset.State), s.names.Labels()
	if c := site.Component; c.OwnTemplate { // such members know nothing of Ballast's labels
		s.store.labels, s.roles = nil, ha.RoleLabel{}
		if c.RoleLabel != nil {
			s.roles.Key = c.RoleLabel.Key
			s.roles.Primary, s.roles.Replica = c.RoleLabel.Values()
		}
	}
}

// System returns the system whose StatefulSet has that name, or nil.
func (m *Model) System(namespace, name string) *System {
	for _, s := range m.systems {
		if s.namespace == namespace && s.name == name {
			return s
		}
	}
	return nil
}

// Systems returns every system that has been registered.
func (m *Model) Systems() []*System { return m.systems }

// SystemOf returns the system that the pod is a member of, or nil.
func (m *Model) SystemOf(pod *corev1.Pod) *System {
	workload, _, _ := topology.Ordinal(pod.Name)
	if pod.Labels[appsv1.StatefulSetPodNameLabel] == "" {
		return nil
	}
	return m.System(pod.Namespace, workload)
}

// diskOf returns the pod's data volume. A host path stays with the member's name, as if each member were
// pinned to a node. Without that or a PVC, the data lasts only as long as the pod.
func (m *Model) diskOf(pod *corev1.Pod) *disk {
	volume := string(pod.UID)
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.Name != topology.DataVolume:
		case v.HostPath != nil:
			volume = path.Join(v.HostPath.Path, pod.Namespace, pod.Name)
		case v.PersistentVolumeClaim != nil:
			if pvc := m.pvc(pod.Namespace, v.PersistentVolumeClaim.ClaimName); pvc != nil {
				volume = pvc.Spec.VolumeName
			}
		}
	}
	return m.disk(volume)
}

func (m *Model) disk(volume string) *disk {
	if m.disks[volume] == nil {
		m.disks[volume] = &disk{}
	}
	return m.disks[volume]
}

func (m *Model) pvc(namespace, name string) *corev1.PersistentVolumeClaim {
	return apiserver.Lookup[*corev1.PersistentVolumeClaim](m.cluster.API, apiserver.Claims, namespace, name)
}

// Start implements [kube.Software].
func (m *Model) Start(pod *corev1.Pod) {
	read := m.readFiles(pod)
	m.beginUpgrade(pod)
	if s := m.SystemOf(pod); s != nil {
		started := &member{name: pod.Name, uid: pod.UID, node: pod.Spec.NodeName, disk: m.diskOf(pod), started: s.api.Now}
		started.told, started.dormant = m.cluster.Variable(pod, primaryVariable), s.load().paused
		started.files, started.startedWith, started.uses, started.given = read, s.readLogins(), s.readLogins(), map[string][]string{}
		s.configure(started)
		s.join(started)
	}
}

// Stop implements [kube.Software].
func (m *Model) Stop(pod *corev1.Pod, clean bool) {
	m.files = slices.DeleteFunc(m.files, func(f *files) bool { return f.uid == pod.UID })
	if s := m.SystemOf(pod); s != nil {
		s.stop(pod.Name, clean)
	}
}

// Ready implements [kube.Software].
func (m *Model) Ready(pod *corev1.Pod) bool {
	s := m.SystemOf(pod)
	if s == nil {
		return true
	}
	running := s.member(pod.Name)
	return running != nil && running.published.serving
}

// Sync implements [kube.Software].
func (m *Model) Sync() {
	for _, s := range m.systems {
		s.sync()
	}
}
