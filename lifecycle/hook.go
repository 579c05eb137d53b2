package lifecycle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// hookCall is an event, and whom it is about.
type hookCall struct {
	event             topology.Event
	member, successor string
}

// hook runs the hook for an event. It passes once that is done, or if there is none.
//
// The Job's name follows from the record, and the record says when it is done, so a crash neither
// runs it twice nor loses it. No Job starts while another of the component's has a pod that runs.
func (c *component) hook(call hookCall) step {
	spec, defined := c.hookSpec(call.event)
	if !defined || c.hookDone(call.event) {
		return step{}
	}
	want := c.hookRun(call).Job(spec)
	// A run that succeeded counts, even if the hook has been edited since.
	if slices.ContainsFunc(c.jobs, func(job *batchv1.Job) bool {
		return c.isRunOf(job, call.event) && ended(job, batchv1.JobComplete) != nil
	}) {
		c.markDone(call.event)
		return step{}
	}
	c.awaited = want
	job, exists := lo.Find(c.jobs, func(job *batchv1.Job) bool { return job.Name == want.Name })
	switch {
	case exists && ended(job, batchv1.JobFailed) != nil:
		return block(c.hookFailed(job, call.event))
	case exists:
		return waitFor(c.hookRunning(job, call.event))
	case c.byRef[objects.RefOf(want)] != nil:
		return block(nameTaken(objects.RefOf(want))).after(foreignInterval)
	case c.hooksBusy():
		return waitFor(plan.Wait{Reason: plan.HookRunning, Target: c.setRef(), Message: fmt.Sprintf("the %s hook of %s waits for an earlier one to end", call.event, c.name)})
	}
	a := create(stageMember, want, strings.TrimSpace(fmt.Sprintf("run the %s hook %s", call.event, lo.Ternary(call.member == "", "", "for "+call.member))))
	a.Reason = plan.RunHook
	return step{claims: true, actions: []plan.Action{a}, live: true}
}

// hookSpec takes the BeforeDelete hook from the record: by then the spec may be gone, or broken.
func (c *component) hookSpec(event topology.Event) (spec batchv1.JobSpec, defined bool) {
	if event == topology.BeforeDelete {
		return spec, json.Unmarshal(c.facts.Hooks.BeforeDelete, &spec) == nil
	}
	if c.built != nil {
		spec, defined = c.built.Hooks[event]
	}
	return spec, defined
}

func (c *component) hasHook(events ...topology.Event) bool {
	return slices.ContainsFunc(events, func(event topology.Event) bool {
		_, defined := c.spec.Hook(event)
		return defined
	})
}

func (c *component) runID(event topology.Event) string {
	return fmt.Sprintf("%s/%s/%d", event, c.facts.DataID, c.facts.Hooks.Runs[event])
}

func (c *component) isRunOf(job *batchv1.Job, event topology.Event) bool {
	return job.Annotations[objects.HookRun] == c.runID(event)
}

func (c *component) hookRun(call hookCall) render.Run {
	env := []corev1.EnvVar{{Name: "BALLAST_EVENT", Value: string(call.event)}}
	for i, member := range []string{call.member, call.successor} {
		if name := []string{"BALLAST_MEMBER", "BALLAST_SUCCESSOR"}[i]; member != "" {
			env = append(env, corev1.EnvVar{Name: name, Value: member}, corev1.EnvVar{Name: name + "_HOST", Value: c.site().Host(ordinalOf(member))})
		}
	}
	if call.event == topology.BeforeDelete {
		env = append(env, corev1.EnvVar{Name: "BALLAST_TERMINATION_POLICY", Value: string(c.termination())})
	}
	return render.Run{Names: c.names, Namespace: c.Owner.Namespace, Owner: c.Owner.UID, Event: call.event, ID: c.runID(call.event), Env: env}
}

func (c *component) hookDone(event topology.Event) bool {
	return slices.Contains(c.facts.Hooks.Done, event)
}

func (s step) hookFailed() bool {
	return slices.ContainsFunc(s.waits, func(w plan.Wait) bool { return w.Reason == plan.HookFailed })
}

func (c *component) markDone(event topology.Event) {
	h := &c.facts.Hooks
	h.Done, h.Due = append(lo.Without(h.Done, event), event), lo.Without(h.Due, event)
}

// rearm makes the next call for each event a new run.
func (c *component) rearm(events ...topology.Event) {
	h := &c.facts.Hooks
	h.Done = lo.Without(h.Done, events...)
	for _, event := range events {
		if _, defined := c.hookSpec(event); defined {
			h.Runs = lo.Assign(h.Runs, map[topology.Event]int{event: h.Runs[event] + 1})
		}
	}
}

func (c *component) hooksBusy() bool {
	return slices.ContainsFunc(c.jobs, func(job *batchv1.Job) bool { return !finished(job) }) ||
		slices.ContainsFunc(c.helperPods, func(pod *corev1.Pod) bool {
			return pod.Labels[batchv1.JobNameLabel] != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
		})
}

// spentJobs removes the Jobs whose outcome is in the record, or no longer matters. One that a more
// pressing rule has merely pushed aside stays.
func (c *component) spentJobs() []plan.Action {
	spent := lo.Filter(c.jobs, func(job *batchv1.Job, _ int) bool {
		name, _, _ := strings.Cut(job.Annotations[objects.HookRun], "/")
		event := topology.Event(name)
		_, defined := c.hookSpec(event)
		edited := c.awaited != nil && c.awaited.Name != job.Name && c.isRunOf(c.awaited, event)
		return !defined || !c.isRunOf(job, event) || c.hookDone(event) || edited
	})
	if len(spent) > 0 {
		c.verify()
	}
	return removeAll(stageMember, spent, plan.Safe, plan.RemoveObject, "the hook's run is over").actions
}

func (c *component) hookRunning(job *batchv1.Job, event topology.Event) plan.Wait {
	w := plan.Wait{
		Reason: plan.HookRunning, Target: objects.RefOf(job), Since: job.CreationTimestamp.Time,
		Message: fmt.Sprintf("the %s hook of %s is running", event, c.name),
		Remedy:  fmt.Sprintf("Follow it with `%s logs job/%s`.", c.kubectl(), job.Name),
	}
	if pod := c.lastPodOf(job); pod == nil {
		w = c.podRefused(w, job)
	} else if found := c.cause(pod); found.Reason != "" && found.Reason != plan.CrashLoop {
		w.Reason, w.Message, w.Remedy = found.Reason, fmt.Sprintf("the %s hook of %s cannot run: %s", event, c.name, found.Message), found.Remedy
	}
	w.Remedy += " To go on without it, run " + c.request(topology.SkipHookAnnotation, c.name+"/"+string(event)) + "."
	return w
}

func (c *component) hookFailed(job *batchv1.Job, event topology.Event) plan.Wait {
	why := ended(job, batchv1.JobFailed).Message
	if pod := c.lastPodOf(job); pod != nil {
		if end := statusOf(pod, "hook").State.Terminated; end != nil {
			why += fmt.Sprintf("; its last attempt exited with %d", end.ExitCode)
		}
	}
	subject := c.name + "/" + string(event)
	return plan.Wait{
		Reason: plan.HookFailed, Target: objects.RefOf(job), Message: fmt.Sprintf("the %s hook of %s failed: %s", event, c.name, why),
		Remedy: fmt.Sprintf("See why with `%s logs job/%s`. Editing the hook runs it again, and so does %s. To go on without it, run %s.",
			c.kubectl(), job.Name, c.request(topology.RerunHookAnnotation, subject), c.request(topology.SkipHookAnnotation, subject)),
	}
}

func (c *component) lastPodOf(job *batchv1.Job) *corev1.Pod {
	pods := lo.Filter(c.helperPods, func(pod *corev1.Pod, _ int) bool { return pod.Labels[batchv1.JobNameLabel] == job.Name })
	return lo.MaxBy(pods, func(a, b *corev1.Pod) bool { return a.CreationTimestamp.After(b.CreationTimestamp.Time) })
}

func ended(job *batchv1.Job, how batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Type == how && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func finished(job *batchv1.Job) bool {
	return ended(job, batchv1.JobComplete) != nil || ended(job, batchv1.JobFailed) != nil
}
