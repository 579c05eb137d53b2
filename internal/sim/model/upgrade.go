package model

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/render"
)

// upgraded is what a system's upgrades have left behind.
type upgraded struct {
	// checked says that a check has passed.
	checked bool
	// formerID is that of the data before the last one, which had so many writes.
	formerID string
	writes   int64
}

// ImageVersions says which major versions an image can run, the newest last.
func (m *Model) ImageVersions(image string, versions []string) { m.versions[image] = versions }

// beginUpgrade leaves the data unusable, until a Job has seen it through or put it back.
func (m *Model) beginUpgrade(pod *corev1.Pod) {
	if j := (backupJob{Model: m, pod: pod}); render.Task(j.get("TASK")) == render.Upgrade && j.get("VERSION") != "" {
		m.diskOf(pod).partial = true
	}
}

// upgrade does what the script of an upgrade's Job would.
func (j backupJob) upgrade(task render.Task) (report string, err error) {
	s, version := j.system, j.get("VERSION")
	switch versions := j.versions[j.pod.Spec.Containers[0].Image]; {
	case version != "" && len(versions) > 0 && !slices.Contains(versions, version):
		return "", errors.New("the image lacks version " + version)
	case task != render.Upgrade && s.Leader() != j.get("MEMBER"):
		return "", errors.New(j.get("MEMBER") + " is not the primary")
	case task != render.Upgrade:
		s.upgraded.checked = true
		return "", nil
	case len(s.members) > 0:
		return "", errors.New("a member runs")
	}
	data := j.diskOf(j.pod)
	if data.partial = false; version != "" && data.version != version {
		s.upgraded.formerID, s.upgraded.writes = data.id, s.kept
		*data = disk{id: s.newDataID(), version: version, timeline: 1, position: data.position, branch: len(s.api.Log())}
	}
	return "data " + data.id + "\n", nil
}

// StopsForUpgrade reports whether the system is being stopped in order, after an upgrade's check.
func (s *System) StopsForUpgrade() bool {
	start, end := s.Window()
	return s.upgraded.checked && end-start <= 1
}

// Superseded reports whether a volume has other data than the primary since an upgrade or its way back, and whether
// that is the data from before the upgrade.
func (s *System) Superseded(volume string) (superseded, former bool) {
	id := s.model.disk(volume).id
	superseded = s.upgraded.formerID != "" && id != "" && id != s.dataID
	return superseded, superseded && id == s.upgraded.formerID
}

// goesBack reports whether a new primary has the data from before an upgrade, with all of its writes.
func (s *System) goesBack(m *member) bool {
	return m.disk.id == s.upgraded.formerID && s.dataID != m.disk.id && m.disk.position >= s.upgraded.writes
}
