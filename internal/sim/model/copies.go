package model

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// DataPVC returns the PVC of a member's data volume, or nil.
func (s *System) DataPVC(name string) *corev1.PersistentVolumeClaim {
	return s.model.pvc(s.namespace, topology.DataVolume+"-"+name)
}

// current reports whether a disk has all the acknowledged writes that the latest primary had.
func (s *System) current(d *disk) bool {
	return d.id != "" && d.id == s.dataID && !d.partial && d.position >= s.kept
}

// noteCopies records which members are good copies at this instant: they run, have every write, and neither
// their pod nor their PVC is being deleted.
func (s *System) noteCopies() {
	for _, m := range s.members {
		if !s.current(m.disk) {
			continue
		}
		if pod, pvc := s.podOf(m), s.DataPVC(m.name); pod != nil && pod.DeletionTimestamp == nil && pvc != nil && pvc.DeletionTimestamp == nil {
			s.goodAt[m.name] = s.api.Now
		}
	}
}

// GiveUp records that a member's volume is being destroyed on purpose. It reports whether that was the last
// good copy, as far as anybody could know who last looked at the time known.
func (s *System) GiveUp(name, volume string, known time.Time) (last bool) {
	delete(s.goodAt, name)
	if s.kept == 0 || !s.current(s.model.disk(volume)) {
		return false
	}
	// A primary takes writes until its last moment, so a member that is down cannot have them all.
	return !s.OtherGoodCopy(name, known) && (s.Ordered() && s.Leader() == name || !s.storedElsewhere(name))
}

// GoodSince reports whether a member was a good copy at any time from t on.
func (s *System) GoodSince(name string, t time.Time) bool {
	at, ever := s.goodAt[name]
	return ever && !at.Before(t)
}

// InSync reports whether a member runs, works, and has every write.
func (s *System) InSync(name string) bool { return s.Works(name) && s.current(s.member(name).disk) }

// OtherGoodCopy reports whether any member but the named one was a good copy at any time from t on.
func (s *System) OtherGoodCopy(name string, t time.Time) bool {
	for other := range s.goodAt {
		if other != name && s.GoodSince(other, t) {
			return true
		}
	}
	return false
}

// Stored reports whether a member, running or not, has every write on a PVC that is not being deleted.
func (s *System) Stored(name string) bool {
	pvc := s.DataPVC(name)
	return pvc != nil && pvc.DeletionTimestamp == nil && s.current(s.model.disk(pvc.Spec.VolumeName))
}

func (s *System) storedElsewhere(except string) bool {
	for pvc := range apiserver.All[*corev1.PersistentVolumeClaim](s.api, apiserver.Claims) {
		if name, ours := s.MemberOf(pvc); ours && name != except && s.Stored(name) {
			return true
		}
	}
	return false
}

// MemberOf returns the member whose data volume the PVC is, if it is one of this system's.
func (s *System) MemberOf(pvc *corev1.PersistentVolumeClaim) (name string, found bool) {
	name, found = strings.CutPrefix(pvc.Name, topology.DataVolume+"-")
	workload, _, _ := topology.Ordinal(name)
	return name, found && pvc.Namespace == s.namespace && workload == s.name
}

// Spare reports whether the named member's data could be lost at no cost right now: it is not the only
// member, and all of them run, work and are good copies.
func (s *System) Spare(name string) bool {
	for _, m := range s.members {
		if pvc := s.DataPVC(m.name); !s.Works(m.name) || pvc == nil || pvc.DeletionTimestamp != nil || s.podOf(m) == nil || s.podOf(m).DeletionTimestamp != nil {
			return false
		}
	}
	return s.member(name) != nil && len(s.members) >= max(s.size, 2)
}
