package patroni

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

// status is what a member says about itself, in its pod's annotation and over its REST API.
type status struct {
	Role     string   `json:"role"`
	State    string   `json:"state"`
	Timeline int64    `json:"timeline"`
	Tags     document `json:"tags"`

	PendingRestart bool `json:"pending_restart"`

	// Position is in the annotation alone.
	Position *int64 `json:"xlog_location"`
	// Version is in the annotation alone.
	Version string `json:"version"`
	// ReplicationState is a replica's, from Patroni 3.0.4 on. It is empty while no WAL arrives.
	ReplicationState string `json:"replication_state"`

	// Replication is in the REST API alone: the rows of pg_stat_replication.
	Replication []struct {
		Name  string `json:"application_name"`
		State string `json:"state"`
	} `json:"replication"`
}

// statusOf returns the zero status for a pod that has published none, or none that can be read.
func statusOf(pod *corev1.Pod) status {
	var s status
	if json.Unmarshal([]byte(pod.Annotations[statusKey]), &s) != nil {
		return status{}
	}
	return s
}

func (s status) running() bool { return s.State == "running" || s.State == "streaming" }

// report converts the status into a report, without comparing it with the other members.
func (s status) report() ha.Report {
	r := ha.Report{Epoch: s.Timeline, HasData: ha.Yes, NeedsRestart: s.PendingRestart}
	switch {
	case s.Role == "":
		return ha.Report{}
	case s.Role == "uninitialized", s.State == "creating replica":
		return ha.Report{HasData: ha.No, CanLead: ha.No, Following: ha.No}
	case s.Role == "replica":
		r.Role = ha.Replica
		if !s.running() {
			r.Following = ha.No
		}
	case s.running() && (s.Role == "master" || s.Role == "primary" || s.Role == "standby_leader"):
		r.Role = ha.Primary
	}
	if priority, ok := s.Tags["failover_priority"].(float64); truthy(s.Tags["nofailover"]) || ok && priority <= 0 {
		r.CanLead = ha.No
	} else if s.running() {
		r.CanLead = ha.Yes
	}
	return r
}

// reportsNotStreaming reports whether a replica's Patroni version publishes the replication state,
// and that state is not streaming.
func (s status) reportsNotStreaming() bool {
	switch s.Version {
	case "", "3.0.0", "3.0.1", "3.0.2", "3.0.3":
		return false
	default:
		return s.ReplicationState != "streaming"
	}
}
