package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// bareRestore is pgBackRest's restore and PostgreSQL's start, by hand. It prints how many milliseconds those took.
const bareRestore = `began=$(date +%%s%%3N)
export PGBACKREST_CONFIG=/dev/null PGBACKREST_STANZA=db PGBACKREST_LOG_LEVEL_FILE=off PGBACKREST_SPOOL_PATH=/tmp/spool PGBACKREST_PG1_PATH=/%[1]s/pgdata PGBACKREST_REPO1_PATH=/backups/%[2]s
pgbackrest restore --archive-mode=off --process-max=%[3]d
/usr/lib/postgresql/15/bin/postgres -D /%[1]s/pgdata -c hba_file=/%[1]s/pgdata/pg_hba.conf -c ident_file=/dev/null -c hot_standby=off 2>/tmp/log &
until grep -qs ^ready /%[1]s/pgdata/postmaster.pid; do kill -0 $! || { cat /tmp/log; exit 1; }; sleep 0.05; done
echo $(($(date +%%s%%3N) - began))`

// BenchmarkRestore compares a clone of 1 GB, from its apply until it is Ready, with a bare restore and start on a new PVC.
func BenchmarkRestore(b *testing.B) {
	e := harness.New(b)
	e.StartOperator()
	createPVC(e, "backups")
	large := func(s *topology.Spec) {
		s.Components[0].Image, s.Components[0].Resources.Limits = e.Lab().Image("lab/patroni:3.0.2"), nil
	}
	p := asPostgres(e.Apply("postgres.yaml", replicas(1), backedUp, large))
	p.Wait("Ready", "")
	p.exec(member(0), "CREATE TABLE filler (n int, a uuid, b uuid, padding text)")
	for p.holds(member(0), "SELECT pg_database_size('postgres') >= 1e9") != nil {
		p.exec(member(0), "INSERT INTO filler SELECT n, gen_random_uuid(), gen_random_uuid(), repeat(md5(n::text), 6) FROM generate_series(1, 200000) n")
	}
	folder := strings.Join([]string{e.Namespace, "shop", "postgres", takeBackup(p.Cluster).Lineage}, "/")
	p.SetStopped(true)
	p.Wait("Stopped", "")

	totals, runs := map[string]time.Duration{}, 0
	for b.Loop() {
		runs++
		for _, processes := range []int{1, 4} {
			pvc, began := fmt.Sprintf("bare-%d-%d", processes, runs), time.Now()
			createPVC(e, pvc)
			out, ended := e.RunTimed(withPVCs(p.Cluster, fmt.Sprintf(bareRestore, pvc, folder, processes), "backups", pvc))
			inside, err := strconv.Atoi(strings.TrimSpace(out))
			e.Must(err)
			totals[fmt.Sprint("bare-pod-", processes)] += ended.Sub(began)
			totals[fmt.Sprint("bare-", processes)] += time.Duration(inside) * time.Millisecond
		}
		began := time.Now()
		clone := cloneOf(e, latest, large)
		clone.Await("Ready")
		totals["ballast"] += time.Since(began)
		clone.remove()
	}
	for name, total := range totals {
		b.ReportMetric(total.Seconds()/float64(runs), name+"-s")
		if name != "ballast" {
			b.ReportMetric(float64(totals["ballast"])/float64(total), "x-"+name)
		}
	}
}
