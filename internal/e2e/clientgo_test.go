package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	acmeOwner = "databases.acme.example.com/orders"
	acmeScope = "pg-orders"
)

// acmeDatabase is the sample of examples/clientgo. Of postgres, it can use only what takes a pod's name.
type acmeDatabase struct {
	*postgres
	controller *harness.Example
}

func newAcmeDatabase(t *testing.T, flags ...string) acmeDatabase {
	t.Helper()
	e := harness.New(t)
	e.Install("clientgo/config/crd.yaml", "databases.acme.example.com")
	spec := topology.Spec{Components: []topology.Component{{CredentialsSecret: acmeScope, Replicas: new(int32(3))}}}
	d := acmeDatabase{&postgres{Cluster: &harness.Cluster{Env: e, Spec: spec}}, e.BuildExample("clientgo")}
	d.controller.Start(flags...)
	d.create()
	d.writer = e.StartWriter(func(ctx context.Context, row int) error {
		time.Sleep(200 * time.Millisecond) // each row costs a login
		backends, err := e.Backends(acmeScope)
		if len(backends) != 1 {
			return errors.Join(fmt.Errorf("the Service leads to %v", backends), err)
		}
		conn, err := d.connect(ctx, backends[0])
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close(ctx) }()
		_, err = conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS ledger (n int PRIMARY KEY); INSERT INTO ledger VALUES ("+strconv.Itoa(row)+")")
		return err
	})
	return d
}

func acmeMember(ordinal int) string { return acmeScope + "-" + strconv.Itoa(ordinal) }

func (d acmeDatabase) create() {
	d.Helper()
	d.Kubectl("apply", "-f", d.ExamplePath("clientgo/config/sample.yaml"))
}

func (d acmeDatabase) set(spec string) {
	d.Helper()
	d.Step("set %s", spec)
	d.Kubectl("patch", acmeOwner, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (d acmeDatabase) waitPhase(phase string) {
	d.Helper()
	d.Kubectl("wait", acmeOwner, "--for=jsonpath={.status.phase}="+phase, patiently)
	d.Step("%s", phase)
}

// serves waits until PostgreSQL says that a member leads and both others stream, and checks the rows.
func (d acmeDatabase) serves() (primary string) {
	d.Helper()
	d.Eventually("a primary with two replicas", func() (errs error) {
		for ordinal := range 3 {
			var pod corev1.Pod
			if err := d.Get(acmeMember(ordinal), &pod); err != nil || !harness.IsReady(&pod) {
				return errors.Join(fmt.Errorf("%s is not ready", acmeMember(ordinal)), err)
			}
		}
		for ordinal := range 3 {
			primary = acmeMember(ordinal)
			err := d.holds(primary, "SELECT NOT pg_is_in_recovery() AND count(*) = 2 FROM pg_stat_replication WHERE state = 'streaming'")
			if errs = errors.Join(errs, err); err == nil {
				return nil
			}
		}
		return errs
	})
	d.verifyRows(primary)
	return primary
}

// lives tells each pod's UID and restarts.
func (d acmeDatabase) lives() map[types.UID]int32 {
	d.Helper()
	lives := map[types.UID]int32{}
	for ordinal := range 3 {
		pod := d.pod(acmeMember(ordinal))
		lives[pod.UID] = pod.Status.ContainerStatuses[0].RestartCount
	}
	return lives
}

// wantStoppedLast requires that the primary was untouched until both replicas were gone.
func (d acmeDatabase) wantStoppedLast(primary string, stop func()) {
	d.Helper()
	end := d.FollowAll()
	stop()
	changes := end(harness.Change{Pod: primary, Stage: harness.Terminating})
	if gone := slices.DeleteFunc(slices.Clone(changes), func(c harness.Change) bool { return c.Stage != harness.Gone }); len(gone) != 2 {
		d.Fatalf("%s should go last: %v", primary, changes)
	}
}

// wantStartedFirst requires that the primary was Ready before another pod existed, and leads again.
func (d acmeDatabase) wantStartedFirst(primary string, start func()) {
	d.Helper()
	end := d.FollowAll()
	start()
	if changes := end(harness.Change{Pod: primary, Stage: harness.Ready}); len(changes) != 2 {
		d.Fatalf("%s should start alone: %v", primary, changes)
	}
	if got := d.serves(); got != primary {
		d.Fatalf("%s leads, want %s", got, primary)
	}
	d.waitPhase("Running")
}

// The operator takes Ballast in while its database runs. It cordons a node, so it is not parallel.
func TestLabClientGoOperatorGainsFourDecisions(t *testing.T) {
	d := newAcmeDatabase(t, "--ballast=false")
	first := d.serves()
	lives := d.lives()

	d.Step("mirror: nothing can be pulled from example.com here")
	mirrored := d.Lab().Image("mirror/acme/patroni:15")
	d.CopyImage(d.pod(first).Spec.Containers[0].Image, mirrored)
	flags := []string{"--mirror=registry.example.com=" + d.Lab().Image("mirror")}
	d.controller.Start(flags...)
	d.waitPhase("Running")
	d.set(`{"image":"registry.example.com/acme/patroni:15"}`)
	d.Eventually("the template to be mirrored", func() error {
		var set appsv1.StatefulSet
		if d.Must(d.Get(acmeScope, &set)); set.Spec.Template.Spec.Containers[0].Image != mirrored {
			return fmt.Errorf("it has %s", set.Spec.Template.Spec.Containers[0].Image)
		}
		return nil
	})

	uncordon := d.Cordon(d.pod(first).Spec.NodeName)
	d.Consistently("a cordon to change nothing by default", 5*time.Second, func() error { return d.leads(first) })
	timeline := d.timeline(first)
	flags = append(flags, "--cordon-policy=Switchover")
	uncordon()
	d.controller.Start(flags...)
	d.Consistently("the primary to stay on a node in service", 3*time.Second, func() error { return d.leads(first) })
	uncordon = d.Cordon(d.pod(first).Spec.NodeName)
	d.Eventually("the lead to move", func() error { return d.holds(first, "SELECT pg_is_in_recovery()") })
	primary := d.serves()
	uncordon()
	if promotions := d.timeline(primary) - timeline; promotions != 1 {
		t.Fatalf("there were %d promotions between %s and %s", promotions, first, primary)
	}
	if now := d.lives(); !maps.Equal(now, lives) {
		t.Fatalf("a pod restarted on the way: %v, then %v", lives, now)
	}
	for name, object := range d.Objects() {
		if strings.Contains(fmt.Sprint(object.GetLabels()), "ballast") {
			t.Errorf("%s has a label of Ballast's", name)
		}
	}

	d.wantStoppedLast(primary, func() { d.set(`{"stopped":true}`) })
	d.waitPhase("Stopped")
	d.controller.Start(flags...)
	d.wantStartedFirst(primary, func() { d.set(`{"stopped":false}`) })
	for ordinal := range 3 {
		if image := d.pod(acmeMember(ordinal)).Spec.Containers[0].Image; image != mirrored {
			t.Errorf("member %d runs %s", ordinal, image)
		}
	}

	d.Step("deleted while the operator is down")
	d.set(`{"deleteData":true}`)
	d.controller.Kill()
	d.Kubectl("delete", acmeOwner, "--wait=false")
	d.controller.Start(flags...)
	d.Kubectl("wait", acmeOwner, "--for=delete", patiently)
	d.WaitOnly()
}

func TestLabClientGoOperatorKeepsTheDataAndStopsASickSet(t *testing.T) {
	t.Parallel()
	d := newAcmeDatabase(t)
	primary := d.serves()

	d.Step("an orphan deletion touches nothing")
	lives := d.lives()
	d.controller.Kill()
	d.Kubectl("delete", acmeOwner, "--cascade=orphan", "--wait=false")
	d.Eventually("the garbage collector to take its finalizer off", func() error {
		if held := d.Kubectl("get", acmeOwner, "-o", "jsonpath={.metadata.finalizers}"); strings.Contains(held, "orphan") {
			return errors.New(held)
		}
		return nil
	})
	d.controller.Start()
	d.Kubectl("wait", acmeOwner, "--for=delete", patiently)
	d.create()
	d.waitPhase("Running")
	if now := d.lives(); !maps.Equal(now, lives) {
		t.Fatalf("a pod restarted: %v, then %v", lives, now)
	}

	d.Step("the same name comes back with its data")
	d.wantStoppedLast(primary, func() { d.Kubectl("delete", acmeOwner, patiently) })
	d.wantStartedFirst(primary, d.create)

	d.Step("with its pods unready, Kubernetes would stop no pod of an OrderedReady set")
	for _, member := range []string{acmeMember(2), acmeMember(1), acmeMember(0)} {
		d.Kubectl("set", "image", "pod/"+member, "patroni="+d.Lab().Image("library/busybox:1.35")) // it has no patroni
		d.Kubectl("wait", "pod/"+member, "--for=condition=Ready=false", patiently)
	}
	d.wantStoppedLast(primary, func() { d.set(`{"stopped":true}`) })
	d.waitPhase("Stopped")
	d.wantStartedFirst(primary, func() { d.set(`{"stopped":false}`) })
}
