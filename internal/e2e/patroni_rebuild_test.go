package e2e

import (
	"strings"
	"testing"
)

func (p *postgres) replicaOf(primary string) string {
	return member((ordinalOf(primary) + 1) % int(p.Spec.Components[0].Size()))
}

// rebuildReplica asks for a new volume for a replica, and returns its name.
func (p *postgres) rebuildReplica(primary string) (replica string) {
	p.Helper()
	replica = p.replicaOf(primary)
	p.Annotate("ballast.dev/rebuild", replica+"@"+p.Component("postgres").Identity+"#"+string(p.pod(replica).UID))
	return replica
}

// A ConfigMap stands in for a newer PostgreSQL that has been added to the image. Like the real one, it can clone
// an older server, and cannot run its data.
func TestLabARebuiltReplicaRunsTheClustersVersion(t *testing.T) {
	onBothPatronis(t, rebuildBesideANewerVersion, replicas(2), podSpec(`{
		"volumes": [{"name": "newer", "configMap": {"name": "newer", "optional": true, "defaultMode": 493}}],
		"containers": [{"name": "postgres", "volumeMounts": [{"name": "newer", "mountPath": "/usr/lib/postgresql/17/bin"}]}]
	}`))
}

func rebuildBesideANewerVersion(p *postgres) {
	create := []string{"create", "configmap", "newer", "--from-literal=pg_basebackup=#!/bin/sh\nexec /usr/lib/postgresql/15/bin/pg_basebackup \"$@\""}
	for _, program := range []string{"postgres", "pg_ctl", "pg_controldata", "pg_isready", "pg_rewind"} {
		create = append(create, "--from-literal="+program+"=#!/bin/sh\necho 'database files are incompatible with server' >&2; exit 1")
	}
	p.Kubectl(create...)
	primary := p.primary()
	old := p.pod(p.replicaOf(primary))
	replica := p.rebuildReplica(primary)
	p.waitReplaced(old)
	p.wantPrimary(primary)
	p.Kubectl("exec", replica, "--", "test", "-x", "/usr/lib/postgresql/17/bin/postgres")

	p.Step("it can be promoted and demoted, too")
	p.movePrimary(replica)
	p.movePrimary(primary)
}

// A spread checkpoint of these dirty buffers would take most of an hour.
func TestLabARebuildCopiesAtOnceAndSaysSo(t *testing.T) {
	onBothPatronis(t, rebuildUnderLoad, replicas(2), parameter("postgresql.checkpoint_timeout", "1h"))
}

func rebuildUnderLoad(p *postgres) {
	primary := p.primary()
	// The limit makes the copy last long enough to be seen.
	p.Kubectl("exec", primary, "--", "patronictl", "edit-config", "--force", "--quiet", "--set", "postgresql.basebackup.max-rate=4M")
	p.exec(primary, "CREATE TABLE dirty AS SELECT n, repeat('x', 1000) FROM generate_series(1, 40000) n")
	p.exec(primary, "SELECT count(*)::text FROM dirty")
	p.exec(primary, "UPDATE dirty SET n = 0 WHERE n % 7 = 0")
	old := p.pod(p.replicaOf(primary))
	p.waitSaying(p.rebuildReplica(primary), "copying")
	p.waitReplaced(old)
	p.wantPrimary(primary)
}

// Patroni 4.1 takes a replica without a stream for unready, which must not hide that it needs a rebuild.
func TestLabPatroni4NamesTheRemedyForAStrandedReplica(t *testing.T) {
	strandAReplica(newPatroni4(t, replicas(2), parameter("postgresql.wal_keep_size", "16MB"), parameter("postgresql.max_slot_wal_keep_size", "32MB")))
}

func strandAReplica(p *postgres) {
	primary := p.primary()
	stranded := p.pod(p.replicaOf(primary))
	p.exec(primary, "ALTER ROLE replicator PASSWORD NULL")
	p.exec(primary, "SELECT pg_terminate_backend(pid)::text FROM pg_stat_replication")
	p.burnWAL(primary, 6)
	p.Must(p.holds(primary, "SELECT count(*) = 1 FROM pg_replication_slots WHERE wal_status = 'lost'"))
	p.reconnect(primary)

	p.Patch(`{"spec":{"progressDeadline":"5s"}}`)
	blocked := p.waitSaying("ballast.dev/rebuild=" + stranded.Name)
	if !strings.Contains(blocked.Message, "is not replicating") {
		p.Errorf("the cause is not named: %s", blocked.Message)
	}
	p.Patch(`{"spec":{"progressDeadline":null}}`)

	// PostgreSQL 18, which the lab lacks, needs a new slot. The advice for it counts on Patroni to make one.
	p.exec(primary, "SELECT pg_drop_replication_slot(slot_name)::text FROM pg_replication_slots WHERE wal_status = 'lost'")
	p.Eventually("Patroni to replace the slot", func() error {
		return p.holds(primary, "SELECT count(*) = 1 FROM pg_replication_slots WHERE slot_name = $1", strings.ReplaceAll(stranded.Name, "-", "_"))
	})
	p.Shell(p.Remedy(blocked, "ballast.dev/rebuild="))
	p.waitReplaced(stranded)
	p.wantPrimary(primary)
}
