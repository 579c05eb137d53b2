package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func (p *postgres) setPolicy(policy topology.TerminationPolicy) {
	p.Helper()
	p.Patch(fmt.Sprintf(`{"spec":{"terminationPolicy":%q}}`, policy))
}

// wantUnchanged requires that each of the objects still exists, with its UID.
func (p *postgres) wantUnchanged(before map[string]types.UID) {
	p.Helper()
	now := p.UIDs()
	for name := range now {
		if before[name] == "" {
			delete(now, name)
		}
	}
	if diff := cmp.Diff(before, now); diff != "" {
		p.Fatalf("objects were deleted or replaced:\n%s", diff)
	}
}

// waitCollected waits until the garbage collector has taken its finalizer off the owner. The marker is no sign of that:
// it does not block a foreground deletion, so it stays if the collector gets to the owner first.
func (p *postgres) waitCollected(finalizer string) {
	p.Helper()
	p.Eventually("the collector to remove "+finalizer, func() error {
		if got := p.Owner().Finalizers; slices.Contains(got, finalizer) {
			return fmt.Errorf("the finalizers are %v", got)
		}
		return nil
	})
}

// Foreground deletion has the garbage collector take whatever has an ownerReference, in spite of any finalizer.
func TestHaltKeepsTheDataForTheSameName(t *testing.T) {
	p := newPostgres(t, quick, policy(topology.Halt))
	primary, password := p.primary(), p.password()
	database := p.systemID(primary)

	for _, propagation := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		p.isolate(primary)
		p.operator.Kill()
		p.Delete(propagation)
		if propagation == metav1.DeletePropagationForeground {
			p.waitCollected(metav1.FinalizerDeleteDependents)
		}
		p.operator.Start()
		p.WaitDeleted()
		p.WaitOnly(
			"PersistentVolumeClaim/data-"+member(0), "PersistentVolumeClaim/data-"+member(1), "PersistentVolumeClaim/data-"+member(2),
			"Secret/"+credentials, "Secret/"+workload+"-internal",
			"ConfigMap/"+record, "ConfigMap/"+workload+"-config", "ConfigMap/"+workload+"-leader",
		)

		history := p.Follow()
		p.Reapply()
		p.reconnect(primary)
		p.wantPrimary(primary)
		p.wantStartedFirst(primary, history.End())
		if p.password() != password || p.systemID(primary) != database {
			t.Fatal("the password or the database changed")
		}
	}
}

func TestDoNotTerminateThenDeleteThenWipeOut(t *testing.T) {
	p := newPostgres(t, quick, replicas(2), policy(topology.DoNotTerminate))
	primary := p.primary()
	p.Must(p.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Name: "nightly", Labels: map[string]string{"ballast.dev/cluster": p.Name, "ballast.dev/backup": "true"},
	}}))
	p.Must(p.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: workload + "-notes"}}))
	const backup, foreign = "Secret/nightly", "ConfigMap/" + workload + "-notes"

	p.Step("DoNotTerminate holds even a foreground deletion, and the cluster is still looked after")
	before := p.UIDs()
	delete(before, "ConfigMap/shop-ballast-marker")
	p.Delete(metav1.DeletePropagationForeground)
	p.Wait("Blocked", "DeletionHeld")
	p.waitCollected(metav1.FinalizerDeleteDependents)
	p.verifyRows(primary)
	p.wantUnchanged(before)
	p.Kubectl("delete", "service", workload+"-replicas")
	p.Eventually("the Service to be repaired", func() error { return p.Get(workload+"-replicas", &corev1.Service{}) })

	p.setPolicy(topology.Delete)
	p.WaitDeleted()
	p.WaitOnly(backup, foreign)

	p.writer.Rewind(0)
	p.Reapply()
	p.waitServing()
	p.setPolicy(topology.WipeOut)
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly(foreign)
}

func TestOrphanDeletionDeletesNothing(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	primary := p.primary()
	before := p.UIDs()
	delete(before, "ConfigMap/shop-ballast-marker")

	for _, operatorDown := range []bool{false, true} {
		if operatorDown {
			p.operator.Kill()
		}
		p.Delete(metav1.DeletePropagationOrphan)
		if operatorDown {
			p.waitCollected(metav1.FinalizerOrphanDependents) // the plain sign of an orphan deletion is gone
			p.operator.Start()
		}
		p.WaitDeleted()
		p.verifyRows(primary)
		p.wantUnchanged(before)

		p.Step("a new owner adopts it all, and restarts nothing")
		p.Reapply()
		p.wantPrimary(primary)
		p.wantUnchanged(before)
	}

	p.Delete(metav1.DeletePropagationForeground)
	p.WaitDeleted()
	p.WaitOnly()
}

// Nothing can be created or protected in a terminating namespace, so holding on would only wedge it.
func TestNamespaceDeletionOverridesDoNotTerminate(t *testing.T) {
	p := newPostgres(t, quick, replicas(1), policy(topology.DoNotTerminate))
	p.Kubectl("delete", "namespace", p.Namespace, "--wait=false")
	p.WaitDeleted()
	p.WaitGone(p.Namespace, &corev1.Namespace{})
}

func TestNamespaceDeletedAfterTheOperator(t *testing.T) {
	p := newPostgres(t, quick, replicas(1))
	for name, obj := range p.Objects() {
		if slices.ContainsFunc(obj.GetFinalizers(), func(f string) bool { return strings.Contains(f, "ballast") }) {
			t.Errorf("%s has the finalizers %v", name, obj.GetFinalizers())
		}
	}
	p.operator.Kill()
	p.Kubectl("delete", "namespace", p.Namespace, "--wait=false")
	p.WaitOnly()
	p.Kubectl("patch", "clusters.ballast.dev", p.Name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	p.WaitGone(p.Namespace, &corev1.Namespace{})
}

func TestDeletionNeedsNoSpecSecretsOrStatus(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	primary := p.primary()

	p.Step("a bad spec gets all its errors and no write but status")
	seen := len(p.operator.Requests())
	p.Patch(`{"spec":{"components":[{"name":"postgres","engine":"oracle","image":"x","dependsOn":["nothing"]}]}}`)
	blocked := p.Wait("Blocked", "InvalidSpec")
	for _, path := range []string{"components[0].engine", "components[0].dependsOn"} {
		if !strings.Contains(blocked.Message, path) {
			t.Errorf("the message does not name %s", path)
		}
	}
	p.verifyRows(primary)
	p.wantOnlyStatusWritesSince(seen)

	p.Kubectl("delete", "secrets", "--all")
	p.operator.Intercept(func(r harness.Request, forward func() bool) {
		if !r.Writes("clusters/status") {
			forward()
		}
	})
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly()
}

func TestDeletedInMidBootstrap(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	p := applyPostgres(e, e.StartOperator(), quick)
	p.Eventually("Patroni to begin its bootstrap", func() error {
		var config corev1.ConfigMap
		if err := p.Get(workload+"-config", &config); err != nil {
			return err
		}
		if _, begun := config.Annotations["initialize"]; !begun {
			return errors.New("there is no initialize key")
		}
		return nil
	})
	// A finalizer keeps the pod dying for as long as it takes to write in its name.
	dying := p.Pods()[0].Name
	p.Kubectl("patch", "pod", dying, "-p", `{"metadata":{"finalizers":["example.com/linger"]}}`)
	late := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: workload + "-sync", Labels: p.state("config").Labels}}
	p.Delete(metav1.DeletePropagationBackground)
	p.checkTeardownOrder()
	p.Eventually("only the dying pod to be left", func() error {
		if p.pod(dying).DeletionTimestamp == nil {
			return errors.New("it is not terminating")
		}
		return p.HasPods(dying)
	})
	p.Must(p.Client.Create(t.Context(), late))
	p.Kubectl("patch", "pod", dying, "-p", `{"metadata":{"finalizers":null}}`)
	p.WaitDeleted()
	p.WaitOnly()
}

// One operator falls asleep in the middle of a teardown. Another finishes it, and builds a new cluster of the same name.
// The first then wakes with deletions on their way, and a cache that still shows the old owner being deleted.
func TestStaleOperatorSparesANewClusterOfTheSameName(t *testing.T) {
	p := newPostgres(t, quick, replicas(1))
	stale := p.operator
	gate := stale.Hold(func(r harness.Request) bool { return r.Method == http.MethodDelete })
	p.Delete(metav1.DeletePropagationBackground)
	gate.Wait()
	thaw := stale.FreezeWatches()

	p.StartOperator()
	p.WaitDeleted()
	p.WaitOnly()
	p.writer.Rewind(0)
	p.Reapply()
	primary := p.waitServing()
	before := p.UIDs()

	gate.Release()
	p.Eventually("the stale deletions to be answered", func() error {
		if waiting := stale.RequestsSince(0, func(r harness.Request) bool { return r.Method == http.MethodDelete && r.Code == 0 }); len(waiting) > 0 {
			return fmt.Errorf("%v are not", waiting)
		}
		return nil
	})
	p.Consistently("the new cluster to stay Ready", 5*time.Second, func() error { return p.Is("Ready", "") })
	thaw()
	p.wantPrimary(primary)
	p.wantUnchanged(before)
}
