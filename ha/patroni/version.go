package patroni

import "k8s.io/apimachinery/pkg/util/version"

// This file holds what differs between Patroni's versions.

// patroniIn reports whether the member is known to run a version of Patroni from first up to, but not
// including, end.
func (s status) patroniIn(first, end string) bool {
	v, err := version.ParseGeneric(s.patroniVersion())
	return err == nil && v.AtLeast(version.MustParseGeneric(first)) && v.LessThan(version.MustParseGeneric(end))
}

func (s status) patroniVersion() string {
	if s.Version != "" {
		return s.Version
	}
	return s.Patroni.Version
}

// reportsNotStreaming reports whether a replica's Patroni version publishes the replication state,
// and that state is not streaming.
func (s status) reportsNotStreaming() bool {
	return s.patroniVersion() != "" && !s.patroniIn("0.0", "3.0.4") && s.ReplicationState != "streaming"
}

// takesStandbyNames reports whether a primary can be given a synchronous standby while synchronous mode is
// off. Some versions erase synchronous_standby_names in every cycle, and the leader of a standby cluster
// has no commits of its own.
func (s status) takesStandbyNames() bool {
	return s.Role != standbyLeader && !s.patroniIn("3.1.2", "3.3.2")
}

// keepsLostSlots reports whether an invalidated replication slot on this primary stays unusable until a
// person drops it.
func (s status) keepsLostSlots() bool {
	return s.ServerVersion >= 180000 && s.patroniIn("0.0", "4.1.4")
}
