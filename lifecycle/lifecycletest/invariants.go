package lifecycletest

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
	"github.com/ballast-k8s/ballast/topology"
)

// invariant is the name that a failure begins with. docs/testing.md explains each.
type invariant string

const (
	lostWrites     invariant = "lost writes"
	lastCopy       invariant = "gave up the last good copy"
	deletedData    invariant = "deleted data"
	deletedForeign invariant = "deleted a foreign object"
	lostQuorum     invariant = "lost quorum"
	lostPassword   invariant = "lost a password"
	lostTrust      invariant = "lost trust"
	sharedArchive  invariant = "shared an archive"
	noRest         invariant = "no rest"
	noVerdict      invariant = "no verdict"
	lostWakeUp     invariant = "lost wake-up"
	untrueReady    invariant = "untrue Ready"
	leaked         invariant = "leaked"
)

func (e *Env) violate(i invariant, format string, args ...any) {
	e.fail(fmt.Errorf("%s: %w", i, fmt.Errorf(format, args...)))
}

// checkedChange makes a change that the operator is responsible for, lets Kubernetes react, and
// checks the invariants against everything that follows at this instant. change reports whether it
// did anything.
func (e *Env) checkedChange(by actor, change func() bool) bool {
	var direct, all []apiserver.Event
	e.runKubernetes() // finish the effects of earlier changes, which are not the operator's
	start := e.logLength()
	if !change() {
		return false
	}
	e.locked(func() { direct = e.api.Log()[start:] })
	e.runKubernetes()
	e.locked(func() { all = e.api.Log()[start:] })

	for _, event := range direct {
		e.checkPasswords(event)
		if obj := event.Object(); event.Old == nil {
			e.made[obj.GetUID()] = true
		} else if deletes(event) && e.foreign(event.Kind, obj) {
			e.violate(deletedForeign, "%s/%s has no owner and no cluster label, and the operator did not create it", event.Kind.GVK.Kind, obj.GetName())
		}
	}
	for _, event := range all {
		if !deletes(event) {
			continue
		}
		if pod, ok := event.Old.(*corev1.Pod); ok {
			e.checkDisruption(by, pod)
		} else {
			e.checkData(event.Kind, event.Old)
			e.checkPVC(by, event.Old)
		}
	}
	return true
}

// deletes reports whether an object's deletion begins with the event.
func deletes(e apiserver.Event) bool {
	return e.Old != nil && e.Old.GetDeletionTimestamp() == nil && (e.New == nil || e.New.GetDeletionTimestamp() != nil)
}

func (e *Env) foreign(k *apiserver.Kind, obj client.Object) bool {
	_, labelled := obj.GetLabels()[e.operator.domain.Key(topology.ClusterLabel)]
	return !labelled && len(obj.GetOwnerReferences()) == 0 && !e.made[obj.GetUID()] && k != e.ownerKind && e.holderOf(k, obj) == nil
}

// holderOf returns the system whose data includes the object, or nil. A system's data is its PVCs,
// its state objects and its generated credentials.
func (e *Env) holderOf(k *apiserver.Kind, obj client.Object) *model.System {
	for _, s := range e.model.Systems() {
		namespace, names := s.Site()
		prefix, _, _ := topology.Ordinal(obj.GetName())
		if namespace == obj.GetNamespace() && (k == apiserver.Claims && strings.HasSuffix(prefix, "-"+names.Workload()) ||
			k == apiserver.Secrets && (obj.GetName() == names.CredentialsSecret() || obj.GetName() == names.InternalSecret()) ||
			s.KeepsStateIn(k.GVK.Kind, obj.GetName())) {
			return s
		}
	}
	return nil
}

func (e *Env) checkData(k *apiserver.Kind, obj client.Object) {
	if _, backup := obj.GetLabels()[e.operator.domain.Key(topology.BackupLabel)]; backup {
		h := e.history(obj.GetNamespace(), obj.GetLabels()[e.operator.domain.Key(topology.ClusterLabel)])
		if !h.recently(func(w ownerVersion) bool { return w.spec.TerminationPolicy == topology.WipeOut }) {
			e.violate(deletedData, "%s/%s is a backup, and the policy is not WipeOut", k.GVK.Kind, obj.GetName())
		}
		return
	}
	s := e.holderOf(k, obj)
	if s == nil {
		return
	}
	namespace, names := s.Site()
	h := e.history(namespace, names.Cluster)
	switch {
	case h.recently(func(w ownerVersion) bool { return w.discards(names.Component) }):
	case h.givesUp(s, e.createdAt(k, obj)):
	case k == apiserver.Claims && e.dispensable(s, h, obj):
	default:
		e.violate(deletedData, "%s/%s holds data of %s that neither the termination policy nor a request allows deleting", k.GVK.Kind, obj.GetName(), names.Workload())
	}
}

// dispensable reports whether a PVC belongs to a replica whose rebuild was requested or allowed, or that a
// scale-in has removed, or holds data that an upgrade has superseded and that is not its way back.
func (e *Env) dispensable(s *model.System, h history, pvc client.Object) bool {
	_, names := s.Site()
	_, ordinal, _ := topology.Ordinal(pvc.GetName())
	member := names.Member(ordinal)
	start, end := s.Window()
	scaledAway := start == 0 && 0 < end && end <= ordinal && member != s.LastLeader()
	asked := func(key, prefix string) bool { return h.askedSince(e.createdAt(apiserver.Claims, pvc), key, prefix) }
	if superseded, former := s.Superseded(pvc.(*corev1.PersistentVolumeClaim).Spec.VolumeName); superseded {
		return !former || ordinal < s.Size() || asked(topology.AcceptUpgradeAnnotation, "")
	}
	replaces := func(w ownerVersion) bool {
		c, _ := w.component(names.Component)
		return c.ReplaceVolumes
	}
	return asked(topology.RebuildAnnotation, member+"@") || asked(topology.MoveAnnotation, member+"@") || slices.ContainsFunc(h.versions, replaces) ||
		asked(topology.RevertUpgradeAnnotation, "") && member != s.LastLeader() || // it may not have copied the new data yet
		scaledAway && h.recently(func(w ownerVersion) bool { return w.runs(names.Component) })
}

// checkSuccession fails if a new primary lacks acknowledged writes, and the loss was avoidable.
func (e *Env) checkSuccession(s model.Succession) {
	if s.Unrestored {
		e.violate(lostWrites, "%s started empty, although its spec names a backup to restore", s.To)
	}
	if s.Lost == 0 {
		e.trace(s.To + " is the primary")
		return
	}
	e.trace(fmt.Sprintf("%s is the primary, without the last %d writes", s.To, s.Lost))
	namespace, names := s.System.Site()
	switch h := e.history(namespace, names.Cluster); {
	case s.Unavoidable, s.Restored && h.askedSince(e.began[s.System], topology.RestoreAnnotation, ""):
	case s.WentBack && h.askedSince(0, topology.RevertUpgradeAnnotation, ""):
	case !s.Empty && !s.Restored:
		e.violate(lostWrites, "%s became primary without %d writes that %s had acknowledged", s.To, s.Lost, s.From)
	case !h.allowsLoss(e.began[s.System], names.Component):
		e.violate(lostWrites, "%s started empty, although %d writes had been acknowledged", s.To, s.Lost)
	}
}
