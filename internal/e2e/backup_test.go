package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func (p *postgres) wantOrders(want ...int) {
	p.Helper()
	if got := p.rows("SELECT n FROM orders ORDER BY n"); !slices.Equal(got, want) {
		p.Fatalf("%s has the orders %v, want %v", p.Name, got, want)
	}
}

func latest(*topology.RestoreSource) {}

func TestLabTheProductionSpecIsClonedAndRestored(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	p := &postgres{operator: e.StartOperator(), Cluster: e.Apply("production.yaml")}
	p.verifying.Store(true)
	p.startWriter()
	p.exec(p.waitServing(), "CREATE TABLE orders AS SELECT 1 AS n")
	first := waitBackedUp(p.Cluster)

	e.Step("the archive goes on across a switchover")
	next := after(p.primary())
	request(p.Cluster, topology.SwitchoverAnnotation, next)
	p.Eventually("the switchover", func() error { return p.leads(next) })
	p.exec(p.waitServing(), "INSERT INTO orders VALUES (2)")
	before, moment, begun := p.writer.Acknowledged(), p.now(), p.writer.Reserve(1)[0]
	p.exec(next, "INSERT INTO orders VALUES (3)")
	p.exec(next, "DROP TABLE orders")

	clone := asPostgres(e.Apply("clone.yaml")) // its time is yet to come
	waitSaying(clone.Cluster, "Blocked", "RestoreFailed", "too late")
	clone.wantNoMember()
	takeBackup(p.Cluster)
	clone.editComponent(fmt.Sprintf(`{"restoreFrom": {"repository": {"claimName": "backups"}, "cluster": "shop", "time": %q}}`, moment))
	clone.wantOrders(1, 2)
	// The switchover may have cut off the answer to a commit, so the source too can have rows that were never acknowledged.
	rows := clone.rows("SELECT n FROM ledger")
	lost, unacknowledged := lo.Difference(before, rows)
	if foreign := lo.Without(rows, p.rows(fmt.Sprint("SELECT n FROM ledger WHERE n < ", begun))...); len(lost)+len(foreign) > 0 {
		t.Fatalf("the clone lacks the acknowledged rows %v, and has %v, which the source did not have by then", lost, foreign)
	}
	e.Step("the clone has the %d rows up to %d that were acknowledged by then, and %v, from %+v",
		len(before), slices.Max(before), unacknowledged, clone.Component("postgres").RestoredFrom)

	e.Step("the clone's writes reach no restore of the source")
	clone.exec(clone.primary(), "INSERT INTO orders VALUES (99)")
	clone.exec(clone.primary(), "SELECT pg_switch_wal()::text")
	clone.remove()
	p.exec(next, "CREATE TABLE orders AS SELECT 4 AS n")
	takeBackup(p.Cluster)
	clone = cloneOf(e, latest)
	clone.wantOrders(4)
	clone.remove()

	e.Step("a restore in place that cannot work destroys nothing")
	pods := store{p.Cluster}.incarnations()
	request(p.Cluster, topology.RestoreAnnotation, "2020-01-01T00:00:00Z@"+p.Component("postgres").Identity)
	waitSaying(p.Cluster, "Blocked", "RestoreFailed", "too early")
	p.verifyRows(next)
	for name, run := range (store{p.Cluster}).incarnations() {
		if strings.HasPrefix(name, workload) && pods[name] != run {
			t.Errorf("%s has restarted", name)
		}
	}

	restoreInPlace(p.Cluster, moment)
	p.writer.Forgive(p.writer.Acknowledged()[len(before):]...)
	p.wantOrders(1, 2)
	p.exec(p.waitServing(), "INSERT INTO orders VALUES (5)")
	second := takeBackup(p.Cluster)
	cloneOf(e, latest).wantOrders(1, 2, 5)
	if got, want := inRepository(p.Cluster, "ls .; ls ../.."), first.Lineage+"\n"+second.Lineage+"\nshop"; got != want {
		t.Errorf("the repository has:\n%s\nwant:\n%s", got, want)
	}
	p.waitUnwarned()
}

// documentedCommands returns the shell blocks of one section of docs/gitops.md.
func documentedCommands(e *harness.Env, section string) (blocks []string) {
	text, err := os.ReadFile(e.ExamplePath("../docs/gitops.md"))
	e.Must(err)
	_, rest, _ := strings.Cut(string(text), "\n## "+section+"\n")
	rest, _, _ = strings.Cut(rest, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(rest, -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

func TestLabTheSameYAMLBringsADeletedNamespaceBack(t *testing.T) {
	t.Parallel()
	vault := harness.New(t)
	vault.StartOperator()
	s3 := applyStore(vault, "minio", func(c *topology.Component) { c.Replicas, c.TLS = new(int32(1)), &topology.TLS{} })
	s3.Wait("Ready", "")
	b := &bucket{store: s3, verifying: true}
	b.create()

	e := harness.New(t)
	secret := func(name string, data map[string]string) {
		e.Must(e.Client.Create(e.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}))
	}
	keys := vault.SecretData(minioName + "-credentials")
	secret("s3-keys", map[string]string{"AWS_ACCESS_KEY_ID": string(keys["username"]), "AWS_SECRET_ACCESS_KEY": string(keys["password"])})
	secret("s3-ca", map[string]string{"ca.crt": string(vault.SecretData(minioName + "-ca")["ca.crt"])})
	secret("backup-key", map[string]string{"passphrase": `it's "$(secret)"`})
	secret("shop-login", map[string]string{"username": "The-Boss", "password": `it's $(x); \ --`})
	p := &postgres{operator: e.StartOperator(), Cluster: e.Apply("recoverable.yaml", func(s *topology.Spec) {
		to := s.Components[0].Backup.Repository.S3
		to.Endpoint, to.Bucket = minioName+"."+vault.Namespace+".svc:9000", bucketName
	})}
	p.startWriter()
	p.waitServing()
	waitBackedUp(p.Cluster)
	p.exec(p.primary(), "ALTER TABLE ledger ADD at timestamptz DEFAULT clock_timestamp()")
	commands, folder := documentedCommands(e, "Restore from Ballast's backups"), t.TempDir()
	run := func(block string) {
		e.Shell("set -e; cd " + folder + "\n" + strings.ReplaceAll(block, "prod", e.Namespace))
	}
	e.Must(os.WriteFile(folder+"/shop.yaml", []byte(p.Manifest()), 0o600))
	run(commands[0])

	e.Step("no repository that cannot be read counts as empty")
	own := p.Spec.Components[0].Backup.Repository
	secret("wrong-key", map[string]string{"passphrase": "another"})
	for cause, mistake := range map[string]func(*topology.Repository){
		"the encryption key is wrong": func(r *topology.Repository) { r.EncryptionSecret = "wrong-key" },
		"is wrong or missing":         func(r *topology.Repository) { r.EncryptionSecret = "" },
		"NoSuchBucket":                func(r *topology.Repository) { r.S3.Bucket = "missing" },
	} {
		clone := cloneOf(e, func(s *topology.RestoreSource) {
			s.Repository, s.IfNone = own.DeepCopy(), topology.InitializeIfNone
			mistake(s.Repository)
		})
		waitSaying(clone.Cluster, "Blocked", "RestoreFailed", cause)
		clone.wantNoMember()
		clone.WantHidden()
		clone.remove()
	}

	p.writer.WaitProgress()
	acknowledged, deleted := p.writer.Acknowledged(), time.Now()
	e.Kubectl("delete", "namespace", e.Namespace)
	run(commands[1])
	restored := p.rows("SELECT n FROM ledger ORDER BY n")
	last, err := query[time.Time](p, p.primary(), "SELECT max(at) FROM ledger WHERE n <= $1", slices.Max(acknowledged))
	e.Must(err)
	kept := slices.DeleteFunc(slices.Clone(acknowledged), func(row int) bool { return !slices.Contains(restored, row) })
	lost := deleted.Sub(last[0]).Round(100 * time.Millisecond)
	e.Step("%d of %d acknowledged rows are back; the last is from %v before the deletion", len(kept), len(acknowledged), lost)
	if len(kept) == 0 || !slices.Equal(kept, acknowledged[:len(kept)]) || lost > 90*time.Second {
		t.Fatal("more is lost than the last archive interval")
	}
	p.writer.Rewind(len(kept))
	p.waitServing()
	waitBackedUp(p.Cluster)
	run(commands[2])
	p.waitUnwarned()
}

func TestLabATestFindsADamagedBackupAndAGap(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartOperator()
	createPVC(e, "backups")
	p := asPostgres(e.Apply("postgres.yaml", quick, replicas(1), backedUp, policy(topology.WipeOut), func(s *topology.Spec) {
		s.Components[0].Backup.Keep = new(int32(2))
		s.Components[0].Backup.Test = &topology.RestoreTest{Query: "SELECT count(*) = 0 FROM pg_tables WHERE tablename = 'it''s $(BALLAST_POD)'"}
	}))
	p.Wait("Ready", "")
	p.exec(member(0), "CREATE TABLE orders AS SELECT 1 AS n")
	first := waitBackedUp(p.Cluster)
	// A primary that dies during a push leaves such a file.
	inRepository(p.Cluster, "cd "+first.Lineage+"/archive/db/*/0000000100000000 && touch 0000000100000000000000F0-"+strings.Repeat("0", 40)+".zst.pgbackrest.tmp")
	if !testRestore(p.Cluster) {
		t.Fatal(p.Is("Warning", "any"))
	}

	e.Step("a time at which the database was idle, and a named backup")
	moment := p.now()
	clone := cloneOf(e, func(s *topology.RestoreSource) { s.Time = moment })
	clone.wantOrders(1)
	clone.remove()
	named := takeBackup(p.Cluster).Backups[1].Name
	p.exec(member(0), "INSERT INTO orders VALUES (2)")
	p.exec(member(0), `CREATE TABLE "it's $(BALLAST_POD)" ()`)
	clone = cloneOf(e, func(s *topology.RestoreSource) { s.Backup = named })
	clone.wantOrders(1)
	clone.remove()
	wantFailure := func(cause string) {
		t.Helper()
		if testRestore(p.Cluster) {
			t.Fatalf("the test passes in spite of %q", cause)
		}
		waitSaying(p.Cluster, "Warning", "RestoreTestFailed", cause)
	}
	wantFailure("the query did not return true")
	p.exec(member(0), `DROP TABLE "it's $(BALLAST_POD)"`)

	segment := `$(find ` + first.Lineage + `/archive -name '*.zst' | sort | tail -n 3 | head -n 1)`
	inRepository(p.Cluster, "echo damage >"+segment)
	wantFailure("the recovery has failed")
	inRepository(p.Cluster, "rm "+segment)
	wantFailure("the archive has a gap")
	status := takeBackup(p.Cluster)
	if len(status.Backups) != 2 || !status.RestorableFrom.After(status.LastSuccess.Time) || !testRestore(p.Cluster) {
		t.Fatalf("two backups should be kept, and the span begin with the new one: %+v", status)
	}
	inRepository(p.Cluster, "dd if=/dev/zero bs=64 count=1 seek=99 conv=notrunc of="+first.Lineage+"/backup/db/"+status.Backups[1].Name+"/bundle/1")
	wantFailure("ERROR")

	e.Step("archiving that fails is reported, and the span is checked afterwards")
	inRepository(p.Cluster, "chmod 0 "+first.Lineage)
	waitSaying(p.Cluster, "Warning", "ArchivingBehind", "% full")
	if p.Component("postgres").Backup.Archiving {
		t.Error("the status says that the span grows")
	}
	inRepository(p.Cluster, "chmod 0750 "+first.Lineage)
	if !takeBackup(p.Cluster).Archiving || !testRestore(p.Cluster) {
		t.Fatal(p.Is("Warning", "any"))
	}
	p.waitUnwarned()

	inRepository(p.Cluster, "mkdir 20200101T000000Z-abcdef")
	p.remove()
	if left := inRepository(p.Cluster, "ls"); left != "20200101T000000Z-abcdef" {
		t.Errorf("WipeOut should leave only another owner's lineage, and leaves %q", left)
	}
}

func TestDataLossBackupAndRestoreSurviveCrashes(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	p.Patience *= 2
	createPVC(p.Env, "backups")
	spec := p.Spec.DeepCopy()
	backedUp(spec)
	spec.Components[0].Backup.ArchiveInterval.Duration = time.Hour // so only the trial brings the newest writes into the archive
	text, err := json.Marshal(spec.Components[0].Backup)
	p.Must(err)
	crashes, history := p.operator.CrashAfterEachWrite(), p.Follow()
	p.edit("backup", string(text))
	waitBackedUp(p.Cluster)
	p.exec(p.waitServing(), "CREATE TABLE orders AS SELECT 1 AS n")
	restarts := slices.DeleteFunc(history.End(), func(c harness.Change) bool { return c.Stage != harness.Gone || strings.Contains(c.Pod, "-backup-") })
	if len(restarts) != 2 {
		t.Errorf("turning backups on should restart each member once: %v", restarts)
	}
	before, moment := p.writer.Acknowledged(), p.now()
	p.exec(p.primary(), "DROP TABLE orders")
	restoreInPlace(p.Cluster, moment)
	p.writer.Forgive(p.writer.Acknowledged()[len(before):]...)
	p.wantOrders(1)
	p.waitServing()
	if backups := waitBackedUp(p.Cluster).Backups; len(backups) != 1 {
		t.Errorf("the new lineage should have one backup: %v", backups)
	}
	p.Step("the operator was killed %d times", crashes())
}

func TestLabRedisIsBackedUpAndRestoredByHooks(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	createPVC(e, "backups")
	onRequest := func(s *topology.Spec) { s.Components[0].Backup.Schedule, s.Components[0].Backup.Test.Schedule = "", "" } // or the full hour adds a backup
	s := &sentinelCache{operator: e.StartOperator(), Cluster: e.Apply("redis-backup.yaml", onRequest), size: 3}
	s.Wait("Ready", "")
	s.admin(cache0, cacheServer, "SET", "order", "1")
	takeBackup(s.Cluster)
	s.admin(cache0, cacheServer, "SET", "order", "2")
	status := takeBackup(s.Cluster)
	if len(status.Backups) != 2 || !testRestore(s.Cluster) {
		t.Fatalf("two backups should be kept, and pass their test: %+v; %v", status, s.Is("Warning", "any"))
	}
	inRepository(s.Cluster, "echo damage >>"+status.Lineage+"/"+status.Backups[1].Name+"/files/dump.rdb")
	if testRestore(s.Cluster) {
		t.Error("a damaged backup passes its test")
	}
	request(s.Cluster, topology.RestoreAnnotation, "latest@"+s.Component("redis").Identity)
	waitSaying(s.Cluster, "Blocked", "RestoreFailed", "is damaged")
	s.Must(s.answers(cache0, cacheServer, "GET order", "2"))

	restoreInPlace(s.Cluster, status.Backups[0].Name)
	for _, member := range s.members() {
		if diff := cmp.Diff([]string{"1"}, s.admin(member, cacheServer, "GET", "order")); diff != "" {
			t.Errorf("%s: %s", member, diff)
		}
	}
	s.startWriter()
	s.wantPrimary(cache0)
}
