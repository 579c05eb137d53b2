package e2e

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/topology"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// usePatroni starts a client of three Patroni members that have just been applied.
func usePatroni(a *adoptee, container string) *postgres {
	a.Helper()
	a.Spec.Components = []topology.Component{{Name: container, Replicas: new(int32(3)), Names: topology.ObjectNames{StatefulSet: a.Name}}}
	p := &postgres{Cluster: a.Cluster, operator: a.operator, login: url.UserPassword("postgres", "lab-only")}
	p.startWriter()
	a.writer = p.writer
	return p
}

func plainPatroni(t *testing.T) (*adoptee, *postgres) {
	t.Helper()
	a := newAdoptee(t, "pg", "pg", "patroni")
	a.apply(readText(t, "testdata/plain-patroni.yaml"))
	return a, usePatroni(a, "patroni")
}

// zalandoPatroni returns once the commands that the plugin prints have cleared the way.
func zalandoPatroni(t *testing.T) (*adoptee, *postgres) {
	t.Helper()
	a := newAdoptee(t, "acid-shop", "acid-shop", "patroni")
	a.Kubectl("apply", "--server-side", "-f", "testdata/zalando-crd.yaml")
	a.Kubectl("wait", "--for=jsonpath={.status.acceptedNames.kind}=postgresql", "crd/postgresqls.acid.zalan.do")
	a.Kubectl("wait", "--for=condition=Established", "crd/postgresqls.acid.zalan.do")
	a.apply(`{"apiVersion": "acid.zalan.do/v1", "kind": "postgresql", "metadata": {"name": "acid-shop"}}`)
	uid := a.Kubectl("get", "postgresql/acid-shop", "-o", "jsonpath={.metadata.uid}")
	a.apply(strings.ReplaceAll(readText(t, "testdata/zalando.yaml"), "OWNER_UID", uid))
	p := usePatroni(a, "postgres")
	p.moveUnmanaged(0)
	for _, command := range regexp.MustCompile("kubectl -n [^`\n]+").FindAllString(a.obstacles(), -1) {
		a.Shell(command)
	}
	return a, p
}

// moveUnmanaged has Patroni make a member the primary, and waits until the others stream from it.
func (p *postgres) moveUnmanaged(ordinal int) (primary string) {
	p.Helper()
	members := lo.Times(3, func(i int) string { return p.setName() + "-" + strconv.Itoa(i) })
	primary = members[ordinal]
	streams := func(pod string) error {
		return p.holds(pod, "SELECT count(*) = 2 AND NOT pg_is_in_recovery() FROM pg_stat_replication WHERE state = 'streaming'")
	}
	p.Eventually(primary+" to lead", func() error {
		if leader, found := lo.Find(members, func(pod string) bool { return streams(pod) == nil }); found && leader != primary {
			out, err := p.Try("exec", leader, "--", "patronictl", "-c", "/tmp/patroni.yaml", "switchover", "--force", "--candidate", primary)
			return fmt.Errorf("a switchover was asked for: %s %w", out, err)
		}
		return streams(primary)
	})
	p.Eventually("the members to publish their roles", func() error {
		for _, name := range members {
			labels, want := p.pod(name).Labels, lo.Ternary(name == primary, "master", "replica")
			if got := labels["role"] + labels["spilo-role"]; got != want {
				return fmt.Errorf("%s has the role %q", name, got)
			}
		}
		return nil
	})
	p.writer.WaitProgress()
	return primary
}

func onPatroniLayouts(t *testing.T, run func(*adoptee, *postgres)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { run(plainPatroni(t)) })
	t.Run("zalando", func(t *testing.T) { run(zalandoPatroni(t)) })
}

func TestLabAdoptedPatroniIsHandedBackUntouched(t *testing.T) {
	onPatroniLayouts(t, func(a *adoptee, p *postgres) {
		for ordinal := range 3 {
			primary := p.moveUnmanaged(ordinal)
			p.writer.Rewind(0) // a switchover that is not Ballast's may lose rows
			a.adoptAndHandBack()
			p.verifyRows(primary)
		}
	})
}

func TestLabAdoptedPatroniLivesAWholeLife(t *testing.T) {
	onPatroniLayouts(t, func(a *adoptee, p *postgres) {
		primary := p.moveUnmanaged(2)
		p.writer.Rewind(0)
		a.adopt()
		a.undisturbed(func() {
			if a.Name == "acid-shop" {
				a.Kubectl("delete", "postgresql/acid-shop", "--cascade=foreground")
			}
			a.Patch(`{"spec":{"commonMetadata":{"labels":{"cost-centre":"shop"}}}}`)
			a.Kubectl("wait", "pods,persistentvolumeclaims,statefulsets", "--all", "--for=jsonpath={.metadata.labels.cost-centre}=shop", patiently)
			p.wantPrimary(primary)
		})
		p.stop(primary)
		p.start(primary)
		a.roll(corev1.EnvVar{Name: "ROLLED", Value: "once"}, 3)
		p.waitServing()
		for _, n := range []int32{4, 2} {
			a.scale(int(n))
			*p.Spec.Components[0].Replicas = n
			p.waitServing()
		}
		a.deleteCleanly()
	})
}

func TestLabAnOldManagerThatStillActsBlocksTheCluster(t *testing.T) {
	a, p := plainPatroni(t)
	primary := p.moveUnmanaged(0)
	p.writer.Rewind(0)
	a.adopt()
	for _, act := range []func(){
		func() { a.Kubectl("scale", "statefulset/pg", "--replicas=4") },
		func() { a.Kubectl("replace", "-f", "testdata/plain-patroni.yaml") },
	} {
		before := a.incarnations()
		act()
		generation := func() string { return a.Kubectl("get", "statefulset/pg", "-o", "jsonpath={.metadata.generation}") }
		theirs, blocked := generation(), a.Wait("Blocked", "OldManagerActive")
		a.Consistently("the operator to leave the StatefulSet alone", 5*time.Second, func() error {
			if now := generation(); now != theirs {
				return fmt.Errorf("its generation has gone from %s to %s", theirs, now)
			}
			return a.Is("Blocked", "OldManagerActive")
		})
		a.Shell(a.Remedy(blocked, "annotate"))
		p.wantPrimary(primary)
		a.Must(a.untouched(before))
	}
}

func TestLabAdoptedZooKeeperSurvivesHelmUninstall(t *testing.T) {
	a := newAdoptee(t, "store", ensembleName, "zookeeper")
	a.Shell("helm -n " + a.Namespace + " install store testdata/zookeeper-chart")
	a.Kubectl("wait", "statefulset/"+ensembleName, "--for=jsonpath={.status.readyReplicas}=3", patiently)
	z := useEnsemble(a.store)
	a.writer = z.writer
	a.adoptAndHandBack()

	_, advice := a.adoptable()
	a.adopt()
	a.undisturbed(func() {
		_, steps, _ := strings.Cut(readText(t, "../../docs/migrating.md"), "```sh\nhelm ")
		steps, _, _ = strings.Cut(strings.NewReplacer("NAMESPACE", a.Namespace, "RELEASE", "store").Replace("helm "+steps), "\n```")
		for line := range strings.Lines(steps) {
			if !strings.Contains(advice, line) {
				t.Errorf("the plugin does not print %q", line)
			}
		}
		a.Shell(steps)
		a.Shell("! helm -n " + a.Namespace + " status store")
		a.Wait("Ready", "")
	})
	z.verify(3)

	a.stopAndStart()
	z.verify(3)
	for _, n := range []int{4, 3} {
		servers := lo.Times(n, func(i int) string { return ensembleName + "-" + strconv.Itoa(i) })
		a.roll(corev1.EnvVar{Name: "ZOO_SERVERS", Value: strings.Join(servers, " ")}, n)
		z.verify(n)
	}
	a.deleteCleanly(ensembleName + "-scripts")
}

func TestLabAdoptedMinIOKeepsItsObjects(t *testing.T) {
	a := newAdoptee(t, "store", minioName, "minio")
	a.apply(readText(t, "testdata/plain-minio.yaml"))
	a.Kubectl("wait", "statefulset/"+minioName, "--for=jsonpath={.status.readyReplicas}=4", patiently)
	b := useBucket(a.store)
	a.writer = a.StartWriter(func(ctx context.Context, row int) error {
		_, err := b.client.PutObject(ctx, bucketName, "row-"+strconv.Itoa(row), strings.NewReader("x"), 1, minio.PutObjectOptions{})
		return err
	})
	a.adopt()
	a.stopAndStart()
	a.roll(corev1.EnvVar{Name: "MINIO_BROWSER", Value: "off"}, 4)
	b.verify()
	a.deleteCleanly()
}
