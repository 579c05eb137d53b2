package patroni

import (
	"maps"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// amend returns the changes to Patroni's state objects: the dynamic configuration, the marker that
// data exists, and a forced failover if a user has chosen the member to start from.
func amend(e ha.Evidence) []plan.Object {
	s := settingsOf(e.Site)
	state, shared := storeOf(e.Site, s), sharedStateOf(e.State)
	if e.Converted {
		return forgetOtherData(e, state)
	}
	// Once the chosen member has the lock, Patroni removes the failover key and writes a new
	// history. Both must then be left alone.
	lock := state.find(e.State, lockSuffix)
	promote := e.Chosen != "" && (lock == nil || lock.GetAnnotations()[leaderKey] != e.Chosen)

	var changed []plan.Object
	own := e.Site.Component.OwnTemplate
	if s.endpoints && !own && !slices.ContainsFunc(e.State, isService) {
		changed = append(changed, state.configService())
	}
	changed = append(changed, state.edit(e.State, configSuffix, func(annotations map[string]string) {
		switch {
		case !own:
			config := presetConfig(e, s, annotations, lock != nil)
			configure(annotations, config, temporarySettings(e, shared, truthy(config[synchronousPath])))
		case annotations[configKey] != "": // or Patroni would leave out the template's bootstrap.dcs
			configure(annotations, givenConfig(e.Site, s), temporarySettings(e, shared, shared.election().synchronous()))
		}
		protectInitializeKey(annotations, e)
		keepLastPosition(annotations, e.Pods, shared)
		if promote {
			// The history lists timelines that the chosen member may never have seen. If that member
			// began a timeline with the same number, the history would still name the old primary.
			delete(annotations, historyKey)
			delete(annotations, lastPositionKey)
			resume(annotations)
		}
	})...)
	if shared.lock[failsafeKey] != "" && len(e.Pods) == 0 {
		// Before a member promotes itself, it asks everyone on this list, and yields to any that is ahead. By
		// the next start, the addresses may belong to the members of another cluster.
		changed = append(changed, state.edit(e.State, lockSuffix, func(annotations map[string]string) {
			delete(annotations, failsafeKey)
		})...)
	}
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

// temporarySettings returns those that override the dynamic configuration for the time of a switchover or a stop.
func temporarySettings(e ha.Evidence, state sharedState, synchronous bool) map[string]any {
	settings := map[string]any{}
	maps.Copy(settings, switchoverSettings(e, state, synchronous))
	if e.Stopping {
		// A primary that shuts down publishes its last position, so only a member with all of its WAL can follow it.
		settings[maxLagPath] = 0
	}
	return settings
}

// presetConfig returns the dynamic settings of a component that runs the preset.
func presetConfig(e ha.Evidence, s settings, annotations map[string]string, hasLock bool) map[string]any {
	config := dynamicConfig(e.Site, s)
	// Patroni finishes a bootstrap without creating any replication slot and then sleeps for
	// loop_wait, during which no replica can stream. A configuration change wakes it, so the slots
	// are added only once the first leader lock exists.
	if hasLock || !isNew(annotations, e) {
		addSlots(config, e.Site, s)
	}
	addFastClone(config, annotations, e)
	addStandby(config, annotations, e, s)
	addArchive(config, e.Site)
	addMarker(config, annotations, e)
	return config
}

// isNew reports whether the configuration was written before there was data and has no slots yet.
func isNew(annotations map[string]string, e ha.Evidence) bool {
	if owned := annotations[ownedKey]; owned != "" {
		return !strings.Contains(owned, slotsPath)
	}
	return e.DataID == ""
}

// protectInitializeKey keeps Patroni's initialize key consistent with whether data exists. An empty
// member runs initdb if the key is missing, and waits if it is present.
func protectInitializeKey(annotations map[string]string, e ha.Evidence) {
	switch {
	case annotations[initializeKey] != "":
	case e.DataID != "":
		annotations[initializeKey] = e.DataID
	case len(e.Pods) == 0:
		// An empty value is the lock that a member takes to run initdb. It never expires, and with no
		// pods left, its holder is gone.
		delete(annotations, initializeKey)
	}
}

// edit applies change to a copy of the object with that suffix. It returns the copy, or nothing if
// the object is already up to date.
func (s store) edit(state []plan.Object, suffix string, change func(annotations map[string]string)) []plan.Object {
	o := s.find(state, suffix)
	if o == nil {
		o = s.newObject(suffix)
	}
	annotations, labels := map[string]string{}, map[string]string{}
	maps.Copy(annotations, o.GetAnnotations())
	change(annotations)
	maps.Copy(labels, o.GetLabels())
	if !s.site.Component.OwnTemplate {
		maps.Copy(labels, s.labels())
	}
	if maps.Equal(annotations, o.GetAnnotations()) && maps.Equal(labels, o.GetLabels()) {
		return nil
	}
	o = o.DeepCopyObject().(plan.Object)
	o.SetAnnotations(annotations)
	o.SetLabels(labels)
	return []plan.Object{o}
}
