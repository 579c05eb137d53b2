package patroni

import (
	"maps"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

func amend(e ha.Evidence) []plan.Object {
	s := settingsOf(e.Site)
	state := storeOf(e.Site, s)
	// Once the chosen member has the lock, Patroni removes the failover key and writes a new
	// history. Both must then be left alone.
	lock := state.find(e.State, lockSuffix)
	promote := e.Chosen != "" && (lock == nil || lock.GetAnnotations()[leaderKey] != e.Chosen)

	var changed []plan.Object
	if s.endpoints && !slices.ContainsFunc(e.State, isService) {
		changed = append(changed, state.configService())
	}
	changed = append(changed, state.edit(e.State, configSuffix, func(annotations map[string]string) {
		config := dynamicConfig(e.Site, s)
		// Patroni ends a bootstrap without making any slot, and sleeps for loop_wait, while no replica
		// can stream. It wakes when its configuration changes, so the slots come with the first lock.
		if lock != nil || !isNew(annotations, e) {
			addSlots(config, e.Site)
		}
		configure(annotations, config)
		guardData(annotations, e)
		if promote {
			// The history tells of timelines that the chosen member may never have seen. If it
			// then begins one with the same number, Patroni would go on naming the old leader.
			delete(annotations, historyKey)
			resume(annotations)
		}
	})...)
	if promote {
		// A failover key without a leader overrides the checks of lag, timeline and synchronous mode.
		changed = append(changed, state.edit(e.State, failoverSuffix, func(annotations map[string]string) {
			annotations[candidateKey] = e.Chosen
			delete(annotations, leaderKey)
			delete(annotations, scheduledKey)
		})...)
	}
	return changed
}

// isNew reports a configuration that was written before there was data, and has had no slots since.
func isNew(annotations map[string]string, e ha.Evidence) bool {
	if owned := annotations[ownedKey]; owned != "" {
		return !strings.Contains(owned, slotsPath)
	}
	return e.DataID == ""
}

// guardData keeps the initialize key true. A blank member runs initdb if the key is missing, and
// waits if it is there.
func guardData(annotations map[string]string, e ha.Evidence) {
	switch {
	case annotations[initializeKey] != "":
	case e.DataID != "":
		annotations[initializeKey] = e.DataID
	case len(e.Pods) == 0:
		// An empty key is one member's claim to run initdb. It never expires, and that member is gone.
		delete(annotations, initializeKey)
	}
}

// edit returns the object with that suffix as change leaves it, or nothing if it is so already.
func (s store) edit(state []plan.Object, suffix string, change func(annotations map[string]string)) []plan.Object {
	o := s.find(state, suffix)
	if o == nil {
		o = s.blank(suffix)
	}
	annotations, labels := map[string]string{}, map[string]string{}
	maps.Copy(annotations, o.GetAnnotations())
	change(annotations)
	maps.Copy(labels, o.GetLabels())
	maps.Copy(labels, scopeLabels(s.site.Names()))
	if maps.Equal(annotations, o.GetAnnotations()) && maps.Equal(labels, o.GetLabels()) {
		return nil
	}
	o = o.DeepCopyObject().(plan.Object)
	o.SetAnnotations(annotations)
	o.SetLabels(labels)
	return []plan.Object{o}
}
