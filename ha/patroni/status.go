package patroni

import (
	"encoding/json"
	"strconv"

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

	// ReplicationState is a replica's, from Patroni 3.0.4 on. It is empty while no WAL arrives.
	ReplicationState string `json:"replication_state"`

	// The next three are in the annotation alone. A replica's Position is what it has received. Replayed is
	// there from Patroni 4.1 on.
	Position *int64 `json:"xlog_location"`
	Replayed *int64 `json:"replay_lsn"`
	Version  string `json:"version"`

	// The rest is in the REST API alone.
	WAL struct {
		Written  int64 `json:"location"`
		Received int64 `json:"received_location"`
		Replayed int64 `json:"replayed_location"`
	} `json:"xlog"`
	Streams       []stream `json:"replication"`
	ServerVersion int64    `json:"server_version"`
	Patroni       struct {
		Version string `json:"version"`
	} `json:"patroni"`
}

// stream is a row of pg_stat_replication.
type stream struct {
	Name      string `json:"application_name"`
	State     string `json:"state"`
	SyncState string `json:"sync_state"`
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

func (s status) runningReplica() bool { return s.Role == "replica" && s.running() }

// livePosition returns the end of the WAL that a member has, according to its REST API. What a replica has
// received counts before it is replayed, because a promotion replays it first.
func (s status) livePosition() int64 { return max(s.WAL.Written, s.WAL.Received, s.WAL.Replayed) }

// reached reports whether a replica has all the WAL that the primary had. Both statuses are from the REST API.
func (s status) reached(primary status) bool {
	return s.Timeline == primary.Timeline && primary.livePosition() > 0 && s.livePosition() >= primary.livePosition()
}

// streamTo returns the stream on which a primary sends WAL to a replica. A restarted replica has two for a
// while, and then the synchronous one counts.
func (s status) streamTo(replica string) (found stream, ok bool) {
	for _, row := range s.Streams {
		if row.Name == replica && (row.State == "streaming" || row.State == "catchup") && found.SyncState != "sync" {
			found, ok = row, true
		}
	}
	return found, ok
}

// report converts the status into a report, without comparing it with the other members.
func (s status) report() ha.Report {
	r := ha.Report{Epoch: s.Timeline, HasData: ha.Yes, NeedsRestart: s.PendingRestart}
	switch {
	case s.Role == "":
		return ha.Report{}
	case s.Role == "uninitialized", s.State == "creating replica":
		return ha.Report{HasData: ha.No, Copying: s.State == "creating replica", CanLead: ha.No, Following: ha.No}
	case s.Role == "replica":
		r.Role = ha.Replica
		if !s.running() {
			r.Following = ha.No
		}
	case s.Role == "demoted":
		r.Following = ha.No
	case s.running() && (s.Role == "master" || s.Role == "primary" || s.Role == standbyLeader):
		r.Role = ha.Primary
	}
	if priority, ok := s.Tags["failover_priority"].(float64); truthy(s.Tags["nofailover"]) || ok && priority <= 0 {
		r.CanLead = ha.No
	} else if s.running() {
		r.CanLead = ha.Yes
	}
	return r
}

// liveReport is report for a status from the REST API, which also shows whether the server answers.
func (s status) liveReport() ha.Report {
	r := s.report()
	r.Serving = ha.FactOf(s.running())
	if s.ServerVersion >= 100000 {
		r.Version = strconv.FormatInt(s.ServerVersion/10000, 10)
	}
	return r
}
