package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// restartedAt is what `kubectl rollout restart` writes into a template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// due reports whether a member must restart: for a template, a setting or a person.
func (c *component) due(m ha.Member) bool {
	pod := c.pod(m.Name)
	return !c.updated(pod) || c.askedToRestart(pod) || m.Report.NeedsRestart && slices.Contains(c.facts.Settings.Pods, pod.UID)
}

// updated reports whether a pod runs the current template. It compares hashes of what was
// written, never the pod's own fields, which webhooks and runtimes rewrite.
func (c *component) updated(pod *corev1.Pod) bool {
	if c.built == nil || c.set == nil {
		return true
	}
	// Our hash knows nothing of a template that was tampered with for a while. The controller's does.
	has := pod.Labels[appsv1.StatefulSetRevisionLabel]
	return revisionOf(pod) == c.built.Revision && (!c.templateInPlace() || has == cmp.Or(c.set.Status.UpdateRevision, has))
}

// askedToRestart reports a person's request, or their `kubectl rollout restart`.
func (c *component) askedToRestart(pod *corev1.Pod) bool {
	return slices.Contains(c.facts.Restart, pod.UID) ||
		c.set != nil && pod.Annotations[restartedAt] != cmp.Or(c.set.Spec.Template.Annotations[restartedAt], pod.Annotations[restartedAt])
}

// templateInPlace reports whether a pod that is made now gets the current template.
func (c *component) templateInPlace() bool {
	return caughtUp(c.set) && !c.holdsTemplate() && c.setChange().Reason == ""
}

// holdsTemplate reports that the set keeps its old template: the new one is unproven, or not fully known.
func (c *component) holdsTemplate() bool { return c.proof != nil || len(c.missingSources) > 0 }

// trackRevision keeps the facts about which template works, and about the settings.
func (c *component) trackRevision() {
	f := &c.facts
	ready := lo.FilterMap(c.members(), func(m ha.Member, _ int) (string, bool) { return revisionOf(c.pod(m.Name)), m.Ready })
	if len(lo.Uniq(ready)) == 1 && (f.Proven == "" || len(ready) == int(f.Memo.Members)) {
		f.Proven = ready[0]
	}
	if pods := c.podUIDs(); !slices.ContainsFunc(f.Restart, func(uid types.UID) bool { return slices.Contains(pods, uid) }) {
		f.Restart = nil
	}
	if hash := objects.Hash(c.spec.Parameters); hash != f.Settings.Hash {
		f.Settings = record.Settings{Hash: hash}
		if c.recorded && len(c.pods) > 0 {
			f.Settings.At, f.Settings.Pods = c.stamp(), c.podUIDs()
		}
	}
	c.trackRollback()
}

func (c *component) podUIDs() []types.UID {
	return lo.Map(c.pods, func(pod *corev1.Pod, _ int) types.UID { return pod.UID })
}

// stamp is the time, as the record keeps it.
func (v *view) stamp() time.Time { return v.Now.UTC().Truncate(time.Second) }

// trackRollback saves the template that works before it is overwritten, and puts it in the new
// one's place if a member has not come back on that by the deadline.
func (c *component) trackRollback() {
	r := &c.facts.Rollback
	if !c.desired.Spec.AutoRollback || c.built.Revision == c.facts.Proven {
		*r = record.Rollback{}
		return
	}
	if c.set != nil && r.Template == nil && c.set.Spec.Template.Annotations[objects.Revision] == c.facts.Proven {
		r.Template, _ = json.Marshal(c.set.Spec.Template) // it was decoded from the API
	}
	var saved corev1.PodTemplateSpec
	if json.Unmarshal(r.Template, &saved) != nil || saved.Annotations[objects.Revision] != c.facts.Proven {
		*r = record.Rollback{}
		return
	}
	if r.Failed != c.built.Revision {
		r.Failed, r.Cause = "", ""
		for _, m := range c.members() {
			if pod := c.pod(m.Name); !m.Ready && !m.Terminating && revisionOf(pod) == c.built.Revision && c.overdue(readySince(pod)) {
				r.Failed, r.Cause = c.built.Revision, c.diagnose(plan.Wait{Target: objects.RefOf(pod), Message: m.Name + " is not ready"}).Message
			}
		}
	}
	c.fallback = &saved.Spec
	if r.Failed != "" {
		delete(saved.Annotations, restartedAt)
		c.built.Template, c.built.Revision = saved, c.facts.Proven
	}
}

func (c *component) rolledBack() []plan.Wait {
	if c.facts.Rollback.Failed == "" {
		return nil
	}
	return []plan.Wait{{
		Reason: plan.RolledBack, Target: c.setRef(), Blocked: true,
		Message: fmt.Sprintf("%s went back to the last template that worked, because on the spec's, %s", c.name, c.facts.Rollback.Cause),
		Remedy:  "Revert or mend the spec. To try the same template again, set autoRollback to false.",
	}}
}

// restartSources asks for the restartOn objects, and returns a digest of their content.
func (c *component) restartSources() (digest string, missing []plan.Ref) {
	if len(c.spec.RestartOn) == 0 || c.deleting() && !c.held() {
		return "", nil
	}
	var parts []string
	for _, source := range c.spec.RestartOn {
		ref := c.ref(objects.Kind("v1/"+source.Kind), source.Name)
		if kind := objects.KindAt(ref); kind != objects.Secret && kind != objects.ConfigMap || len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
			continue // the spec's validation reports it
		}
		c.need(plan.Need{Ref: ref, From: plan.Cached})
		switch o := c.byRef[ref].(type) {
		case *corev1.Secret:
			parts = append(parts, objects.Hash(o.Data))
		case *corev1.ConfigMap:
			parts = append(parts, objects.Hash(o.Data)+objects.Hash(o.BinaryData))
		default:
			missing = append(missing, ref)
		}
	}
	slices.Sort(parts)
	return objects.Digest(parts...), missing
}
