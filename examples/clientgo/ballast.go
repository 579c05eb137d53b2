package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	finalizer = "acme.example.com/teardown"
	memoKey   = "memo.json"
)

// syncWithBallast wraps the operator's own sync in Ballast's decisions.
func (o *operator) syncWithBallast(ctx context.Context, s *snapshot) (_ status, busy bool, _ error) {
	if s.db.DeletionTimestamp != nil {
		return o.tearDown(ctx, s) // and no sync, which would create what the teardown has removed
	}
	if err := o.addFinalizer(ctx, s.db); err != nil {
		return status{}, false, err
	}
	w, err := o.workload(ctx, s)
	if err != nil {
		return status{}, false, err
	}
	p, memo := lifecycle.StopStart(w)
	if err := o.saveMemo(ctx, s, w.Memo, memo); err != nil {
		return status{}, false, err
	}
	if w.Stopped && len(p.Actions) > 0 {
		return o.apply(ctx, p) // a stop does not wait for the sync
	}

	// The StatefulSet's update strategy is OnDelete, so a pod gets the mirror when it is next
	// replaced.
	want, _, err := images.Rewrite(o.imagePolicy, s.db.statefulSet())
	if err == nil {
		err = o.sync(ctx, s, memo.Hold(want, w.StatefulSet))
	}
	switch {
	case err != nil:
		return status{}, false, err
	case memo.Down:
		return o.apply(ctx, p) // if the sync changed the StatefulSet, this conflicts and is planned again
	default:
		return o.evacuate(ctx, s, w.Group)
	}
}

// evacuate switches over if the policy says that the primary should leave its node.
func (o *operator) evacuate(ctx context.Context, s *snapshot, g ha.Group) (_ status, busy bool, _ error) {
	for i, m := range g.Members {
		if name := named[*corev1.Pod](s, m.Name).Spec.NodeName; name != "" {
			switch node, err := o.kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); {
			case err == nil:
				g.Members[i].Node = node
			case !apierrors.IsNotFound(err):
				return status{}, false, err
			}
		}
	}
	move := o.nodePolicy.Evacuate(g)
	switch primary, hasPrimary := g.Primary(); {
	case !hasPrimary:
		return status{Phase: string(plan.NoPrimary)}, true, nil
	case move.To == "":
		return status{Phase: string(plan.Running), Message: move.Message}, move.From != "", nil
	case primary.Report.Err != "":
		return status{}, false, fmt.Errorf("%s, but the primary cannot confirm that a successor has caught up: %s", move.Message, primary.Report.Err)
	default:
		slog.Info("switch over to "+move.To+": "+move.Message, "verb", plan.Switchover)
		return status{Phase: string(plan.SwitchingOver), Message: move.Message}, true, s.switchover(ctx, move.From, move.To)
	}
}

func (o *operator) tearDown(ctx context.Context, s *snapshot) (_ status, busy bool, _ error) {
	inventory := lifecycle.Inventory{Owner: s.db, Finalizer: finalizer, Policy: topology.Halt}
	if s.db.Spec.DeleteData {
		inventory.Policy = topology.Delete
	}
	set := s.set()
	// An orphan deletion removes the StatefulSet's ownerReference. The orphan finalizer may already
	// be gone.
	inventory.Orphaned = set != nil && !metav1.IsControlledBy(set, s.db)

	if set != nil && set.DeletionTimestamp == nil && inventory.NeedsStop() {
		w, err := o.workload(ctx, s)
		if err != nil {
			return status{}, false, err
		}
		w.Stopped = true
		p, memo := lifecycle.StopStart(w)
		if err := o.saveMemo(ctx, s, w.Memo, memo); err != nil {
			return status{}, false, err
		}
		if !p.Settled() {
			return o.apply(ctx, p)
		}
	}

	var part lifecycle.Part
	for _, object := range s.objects {
		switch typed := object.(type) {
		case *appsv1.StatefulSet:
			part.Workloads = append(part.Workloads, object)
		case *corev1.Pod:
			part.Pods = append(part.Pods, typed)
		case *corev1.PersistentVolumeClaim, *corev1.Secret, *corev1.ConfigMap:
			part.Data = append(part.Data, object)
		default:
			part.Support = append(part.Support, object)
		}
	}
	inventory.Parts = []lifecycle.Part{part}
	return o.apply(ctx, lifecycle.Teardown(inventory))
}

func (o *operator) workload(ctx context.Context, s *snapshot) (lifecycle.Workload, error) {
	w := lifecycle.Workload{
		StatefulSet: s.set(), Pods: all[*corev1.Pod](s), Claims: all[*corev1.PersistentVolumeClaim](s), Group: s.group(ctx),
		Stopped: s.db.Spec.Stopped, Replicas: s.db.Spec.Instances,
	}
	if stored := s.memo(); stored != nil {
		if err := json.Unmarshal([]byte(stored.Data[memoKey]), &w.Memo); err != nil {
			return w, fmt.Errorf("%s in ConfigMap/%s: %w", memoKey, stored.Name, err)
		}
	}
	return w, nil
}

// group reads Patroni's state, and asks the primary which replicas are streaming, because a replica
// can look up to date without being so.
func (s *snapshot) group(ctx context.Context) ha.Group {
	engine, evidence := patroni.Engine(patroni.Options{}), ha.Evidence{Pods: all[*corev1.Pod](s)}
	for _, state := range all[*corev1.ConfigMap](s) {
		evidence.State = append(evidence.State, state)
	}
	if primary, hasPrimary := engine.Interpret(evidence).Primary(); hasPrimary {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		report, err := engine.Probe(ctx, ha.Conn{Pods: evidence.Pods, Dial: new(net.Dialer).DialContext}, primary.Name)
		if err != nil {
			report.Err = err.Error()
		}
		evidence.Reports = map[string]ha.Report{primary.Name: report}
	}
	return engine.Interpret(evidence)
}

// memo returns the ConfigMap that stores the memo. It is not stored on the Database, because it
// must last as long as the volumes.
func (s *snapshot) memo() *corev1.ConfigMap { return named[*corev1.ConfigMap](s, s.db.scope()+"-memo") }

func (o *operator) saveMemo(ctx context.Context, s *snapshot, before, memo lifecycle.Memo) (err error) {
	if memo == before {
		return nil
	}
	text, _ := json.Marshal(memo) // strings, numbers and booleans
	next := &corev1.ConfigMap{ObjectMeta: s.db.childMeta(s.db.scope() + "-memo"), Data: map[string]string{memoKey: string(text)}}
	if stored, configMaps := s.memo(), o.kube.CoreV1().ConfigMaps(o.namespace); stored == nil {
		_, err = configMaps.Create(ctx, next, metav1.CreateOptions{})
	} else {
		next.ObjectMeta = stored.ObjectMeta
		_, err = configMaps.Update(ctx, next, metav1.UpdateOptions{})
	}
	return err
}

func (o *operator) addFinalizer(ctx context.Context, db *database) error {
	if slices.Contains(db.Finalizers, finalizer) {
		return nil
	}
	patch, _ := json.Marshal(map[string]metav1.ObjectMeta{ // an API type
		"metadata": {ResourceVersion: db.ResourceVersion, Finalizers: append(db.Finalizers, finalizer)},
	})
	_, err := o.databases().Patch(ctx, db.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
