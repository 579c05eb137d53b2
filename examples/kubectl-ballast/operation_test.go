package main

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (w *world) podUIDs() []types.UID {
	return lo.Map(w.pods(), func(p corev1.Pod, _ int) types.UID { return p.UID })
}

func (w *world) claim(name string) *corev1.PersistentVolumeClaim {
	var claim corev1.PersistentVolumeClaim
	w.must(w.env.Client().Get(w.Context(), client.ObjectKey{Namespace: "default", Name: name}, &claim))
	return &claim
}

func TestStopAndStart(t *testing.T) {
	w := newWorld(t, shop())
	w.unchanged(func() { w.run(0, "stop shop --dry-run", "") })
	if w.run(0, "stop shop --wait", ""); len(w.pods()) > 0 {
		t.Error("--wait ended while pods were left")
	}
	w.unchanged(func() { w.run(0, "stop cluster.ballast.dev/shop --wait", "") })
	w.run(0, "status", "")
	w.run(exitPending, "start shop --timeout 2s", "")
	if w.run(0, "start shop --wait -o json", ""); len(w.pods()) != 5 || w.postgres().Primary() != "shop-postgres-0" {
		t.Error("--wait ended before the start")
	}
	w.golden()
}

func TestRotate(t *testing.T) {
	w := newWorld(t, shop())
	w.unchanged(func() {
		w.run(exitBlocked, "rotate shop postgres/ca", "")
		w.run(exitUsage, "rotate shop postgres", "")
	})
	before := w.podUIDs()
	if w.run(0, "rotate shop postgres/credentials --wait", ""); len(lo.Intersect(before, w.podUIDs())) != 2 {
		t.Error("--wait ended before the members of postgres had restarted")
	}
	w.golden()
}

func TestRequests(t *testing.T) {
	w := newWorld(t, shop())
	for range 2 { // the same request again is a new one
		before := w.podUIDs()
		if w.run(0, "restart shop web --wait", ""); len(lo.Intersect(before, w.podUIDs())) != 3 {
			t.Error("--wait ended before both members of web were replaced")
		}
	}
	if w.run(0, "switchover shop pod/shop-postgres-2 --wait", ""); w.postgres().Primary() != "shop-postgres-2" {
		t.Error("--wait ended before the switchover")
	}
	w.unchanged(func() {
		w.run(0, "switchover shop --dry-run", "")
		w.run(0, "restart shop --dry-run", "")
		w.run(exitBlocked, "switchover shop web", "")
		w.run(exitBlocked, "rebuild shop shop-postgres-2 --yes", "")
		w.run(exitUsage, "restart shop postgress", "")
		w.run(exitUsage, "restart shop ''", "")
		w.run(exitUsage, "rebuild shop postgres", "")
		w.run(exitFailed, "restart shp", "")
	})

	w.run(0, "pause shop", "")
	w.env.Settle()
	w.run(exitBlocked, "restart shop shop-web-0 --wait", "")
	w.unchanged(func() { w.run(exitBlocked, "restart shop shop-web-1", "") })
	w.run(0, "resume shop --wait", "")
	w.golden()
}

func TestWhatDestroysDataIsConfirmed(t *testing.T) {
	w := newWorld(t, shop())
	old := w.claim("data-shop-postgres-1").UID
	w.unchanged(func() {
		w.run(exitUsage, "rebuild shop shop-postgres-1", "shop\n")
		w.interactive = true
		w.run(exitFailed, "reinitialize shop postgres", "y\n")
		w.run(exitFailed, "reinitialize shop web", "")
	})
	if w.run(0, "rebuild shop shop-postgres-1 --wait", "shop\r\n"); w.claim("data-shop-postgres-1").UID == old {
		t.Error("the member still has its old volume")
	}
	identity := w.owner().Status.Components[0].Identity
	if w.run(0, "reinitialize shop postgres --yes --wait", ""); w.owner().Status.Components[0].Identity == identity {
		t.Error("the data still has its old identity")
	}
	w.golden()
}

func TestAStopWithoutVolumesIsConfirmed(t *testing.T) {
	w := newWorld(t, shop("    storage: 1Gi\n", ""))
	w.unchanged(func() { w.run(exitUsage, "stop shop", "") })
	w.golden()
}

func TestStartFrom(t *testing.T) {
	w := newWorld(t, withoutWeb())
	w.run(0, "stop shop", "")
	w.env.Settle()
	w.must(w.client.Delete(t.Context(), w.claim("data-shop-postgres-0")))
	w.run(exitBlocked, "start shop --wait", "")
	if w.run(0, "start-from shop shop-postgres-2 --yes --wait", ""); w.postgres().Primary() != "shop-postgres-2" {
		t.Errorf("%q leads", w.postgres().Primary())
	}
	w.golden()
}

func TestHooks(t *testing.T) {
	w := newWorld(t, "")
	heal := w.env.CrashImage("seed:1")
	w.apply(shop("    dependsOn:", "    hooks: [{event: Initialize, image: 'seed:1', command: [seed], retries: 0}]\n    dependsOn:"))
	w.env.Advance(3 * time.Minute)
	w.run(exitBlocked, "why", "")
	w.run(exitBlocked, "rerun-hook shop web/initialize --wait", "")
	w.run(0, "skip-hook shop web/Initialize --wait", "")
	heal()
	w.run(0, "rerun-hook shop web/Initialize --wait", "")
	w.golden()
}

func TestRelease(t *testing.T) {
	w := newWorld(t, shop())
	w.env.Kill()
	c := w.owner()
	c.Finalizers = append(c.Finalizers, "example.com/theirs")
	w.must(w.client.Update(t.Context(), c))
	w.must(w.client.Delete(t.Context(), c))
	w.run(exitPending, "why", "")
	w.unchanged(func() { w.run(exitUsage, "release shop", "") })
	if w.run(0, "release shop --yes", ""); !slices.Equal(w.owner().Finalizers, []string{"example.com/theirs"}) {
		t.Errorf("the finalizers are %v", w.owner().Finalizers)
	}
	w.run(0, "release shop", "")

	c = w.owner()
	c.Finalizers = nil
	w.must(w.client.Update(t.Context(), c))
	if err := w.client.Get(t.Context(), client.ObjectKeyFromObject(c), c); !apierrors.IsNotFound(err) || len(w.pods()) != 5 {
		t.Errorf("the Cluster should be gone and its pods left: %v, %d pods", err, len(w.pods()))
	}
	w.golden()
}

func TestAnOrderNeverReachesASuccessorOfTheSameName(t *testing.T) {
	w := newWorld(t, shop())
	shown := w.owner()
	shown.UID = "of-the-one-before"
	edited := shown.DeepCopy()
	edited.Spec.Stopped = true
	s := &session{client: w.client}
	w.unchanged(func() {
		if s.patch(t.Context(), shown, edited) == nil || s.removeFinalizer(t.Context(), shown) == nil {
			t.Error("there is no error")
		}
	})
}
