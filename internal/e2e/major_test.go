package e2e

import (
	"errors"
	"maps"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/topology"
)

// onPostgres14 has the first component create its data with an image that has no other version.
func onPostgres14(s *topology.Spec) {
	s.Components[0].Image = path.Dir(s.Components[0].Image) + "/patroni:pg14"
}

func (p *postgres) setImageTag(tag string) {
	p.Helper()
	p.Spec.Components[0].Image = p.Lab().Image("lab/patroni:" + tag)
	p.edit("image", strconv.Quote(p.Spec.Components[0].Image))
}

func (p *postgres) runsVersion(version int) error {
	primary := p.Component("postgres").Primary
	return errors.Join(p.Is("Ready", ""), p.holds(primary, "SELECT current_setting('server_version_num')::int / 10000 = $1", version))
}

func (p *postgres) ask(key, before string) {
	p.Helper()
	request(p.Cluster, key, before+p.Component("postgres").Identity)
}

// awaitConversion returns the pod of the Job that converts the data, once that has been made.
func (p *postgres) awaitConversion() (job corev1.Pod) {
	p.Helper()
	p.Eventually("the Job", func() (err error) {
		var found bool
		job, found = lo.Find(p.Pods(), func(pod corev1.Pod) bool { return strings.HasPrefix(pod.Name, workload+"-upgrade-h") })
		return lo.Validate(found, "there is none: %v", p.Is("Ready", ""))
	})
	return job
}

// awaitUpgraded returns once 15 serves, with every acknowledged row.
func (p *postgres) awaitUpgraded() {
	p.Helper()
	p.Eventually("version 15", func() error { return p.runsVersion(15) })
	waitSaying(p.Cluster, "Warning", "", "stays down with the data from before the upgrade")
	p.verifyRows(p.primary())
}

// revertUpgrade gives up the rows that were acknowledged after the first so many, and requires all others.
func (p *postgres) revertUpgrade(before int) {
	p.Helper()
	identity := p.Component("postgres").Identity
	p.ask(topology.RevertUpgradeAnnotation, "")
	p.Eventually("the members to have stopped", func() error {
		return lo.Validate(p.Component("postgres").Identity != identity, "the data is the same")
	})
	p.writer.Rewind(before)
	p.Eventually("version 14", func() error { return p.runsVersion(14) })
	p.waitServing()
}

func TestLabAMajorUpgradeKeepsEveryRowAndItsBackups(t *testing.T) {
	t.Parallel()
	p := newProduction(t, onPostgres14)
	first, pods := waitBackedUp(p.Cluster), store{p.Cluster}.incarnations()
	maps.DeleteFunc(pods, func(name, _ string) bool { return strings.Contains(name, "-backup-") })

	p.setImageTag("4.1.0")
	waitSaying(p.Cluster, "Blocked", "VersionMismatch", "ballast.dev/upgrade=15@"+p.Component("postgres").Identity)
	for name, run := range pods {
		if (store{p.Cluster}).incarnations()[name] != run {
			t.Fatalf("%s has restarted", name)
		}
	}
	primary := p.wantOneSwitchover(func() { p.setImageTag("pg14-15") })
	p.exec(primary, "CREATE TABLE orders AS SELECT generate_series(1, 3) AS n")
	p.exec(primary, "ALTER SYSTEM SET work_mem = '7MB'")

	p.writer.NoneFails(func() {
		for cause, sql := range map[string][2]string{
			"obstacle.p":           {"CREATE TABLE obstacle (p regproc)", "DROP TABLE obstacle"},
			"stats_temp_directory": {"ALTER SYSTEM SET stats_temp_directory = '/tmp'", "ALTER SYSTEM RESET stats_temp_directory"},
		} {
			p.exec(primary, sql[0])
			p.ask(topology.UpgradeAnnotation, "15@")
			waitSaying(p.Cluster, "Blocked", "UpgradeFailed", cause)
			p.exec(primary, sql[1])
		}
	})

	p.Step("the clients waited for %v", p.writer.LongestPause(func() {
		p.ask(topology.UpgradeAnnotation, "15@")
		p.awaitUpgraded()
	}))
	waitBackups(p.Cluster, "a backup in a new lineage", func(b topology.BackupStatus) bool { return b.Lineage != first.Lineage && b.LastSuccess != nil })
	p.Must(p.holds(p.primary(), "SELECT current_setting('work_mem') = '7MB' AND EXISTS (SELECT FROM pg_stats WHERE tablename = 'orders')"))
	p.ask(topology.AcceptUpgradeAnnotation, "")
	p.waitUnwarned()
	p.waitServing()
	cloneOf(p.Env, latest).wantOrders(1, 2, 3)
}

func TestLabAnUpgradeSurvivesItsJobAndIsReverted(t *testing.T) {
	for _, mode := range []string{"false", "true"} {
		t.Run("synchronous="+mode, func(t *testing.T) {
			p := newPostgres(t, quick, onPostgres14, parameter("synchronous_mode", mode), func(s *topology.Spec) {
				s.Components[0].Volumes = []topology.Volume{{Name: "wal", Size: resource.MustParse("1Gi")}}
			}, parameter("wal_volume", "wal"))
			p.Patience = 6 * time.Minute
			primary := p.wantOneSwitchover(func() { p.setImageTag("pg14-15") })
			p.exec(primary, "DO $$ BEGIN FOR i IN 1..300 LOOP EXECUTE format('CREATE TABLE t%s AS SELECT %s AS n', i, i); END LOOP; END $$")

			resume := p.mustStall(after(primary))
			p.waitUnready("is not replicating")
			p.ask(topology.UpgradeAnnotation, "15@")
			p.Consistently("the upgrade to wait for the stalled replica", 5*time.Second, func() error {
				return p.HasPods(member(0), member(1), member(2))
			})
			resume()
			crashes := p.operator.CrashAfterEachWrite()
			job := p.awaitConversion()
			before := len(p.writer.Acknowledged())
			// The old control file is renamed once the new cluster has its schema, and before the files are linked.
			const freeze = `until [ -e $PATRONI_POSTGRESQL_DATA_DIR/global/pg_control.old ]; do :; done; kill -STOP -1`
			p.Eventually("pg_upgrade to be half way", func() error { return lo.T2(p.Try("exec", job.Name, "--", "sh", "-c", freeze)).B })
			p.Kubectl("delete", "pod", job.Name)
			p.awaitUpgraded()
			p.Must(p.holds(p.primary(), "SELECT n = 300 FROM t300"))
			p.revertUpgrade(before)
			p.Step("the operator was killed %d times", crashes())
			p.waitUnwarned()
		})
	}
}
