package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// HasHook reports whether the spec has a hook for any of the events.
func (c Component) HasHook(events ...topology.Event) bool {
	return slices.ContainsFunc(events, func(event topology.Event) bool {
		_, defined := c.spec.Hook(event)
		return defined
	})
}

// CanRunHook reports whether there is a Job to run for an event. The BeforeDelete hook comes from the
// record, since by then the spec may be gone or invalid.
func (c Component) CanRunHook(event topology.Event) bool {
	_, defined := c.hookSpec(event)
	return defined
}

func (c Component) hookSpec(event topology.Event) (spec batchv1.JobSpec, defined bool) {
	if event == topology.BeforeDelete {
		err := json.Unmarshal(c.entry.Hooks.BeforeDelete, &spec)
		return spec, err == nil
	}
	spec, defined = c.target.rendered.Hooks[event]
	return spec, defined
}

// PreDeleteHook returns the Job spec of a valid spec's BeforeDelete hook as the record keeps it, or nil.
func (c Component) PreDeleteHook() []byte {
	if !c.HasHook(topology.BeforeDelete) {
		return nil
	}
	spec, _ := json.Marshal(c.built.Hooks[topology.BeforeDelete]) // API types
	return spec
}

// HookDue reports whether a once-only hook has yet to run.
func (c Component) HookDue(event topology.Event) bool {
	return slices.Contains(c.entry.Hooks.Due, event)
}

// HookDone reports whether a hook's present run is over.
func (c Component) HookDone(event topology.Event) bool {
	return slices.Contains(c.entry.Hooks.Done, event)
}

// HookRun returns the ID of a hook's present run.
func (c Component) HookRun(event topology.Event) string {
	return fmt.Sprintf("%s/%s/%d", event, c.entry.DataID, c.entry.Hooks.Runs[event])
}

// Jobs returns those of the component's hooks.
func (c Component) Jobs() []Job { return slices.Clone(c.jobs) }

// JobsOf returns the Jobs of a hook's present run. There are several if the hook was edited meanwhile.
func (c Component) JobsOf(event topology.Event) []Job {
	return lo.Filter(c.jobs, func(job Job, _ int) bool { return job.Run() == c.HookRun(event) })
}

// LastPodOf returns a Job's newest pod.
func (c Component) LastPodOf(job Job) Pod {
	pods := lo.Filter(c.helperPods, func(pod Pod, _ int) bool { return pod.JobName() == job.Name() })
	return lo.MaxBy(pods, func(a, b Pod) bool { return a.Created().After(b.Created()) })
}

// HookCall is an event, and the members that it is about.
type HookCall struct {
	Event             topology.Event
	Member, Successor string
}

// RenderedJob returns the Job for a hook's present run.
func (c Component) RenderedJob(call HookCall) Object {
	env := []corev1.EnvVar{{Name: "BALLAST_EVENT", Value: string(call.Event)}}
	about := func(variable, member string) {
		if member != "" {
			env = append(env, corev1.EnvVar{Name: variable, Value: member}, corev1.EnvVar{Name: variable + "_HOST", Value: c.site().Host(Ordinal(member))})
		}
	}
	about("BALLAST_MEMBER", call.Member)
	about("BALLAST_SUCCESSOR", call.Successor)
	if call.Event == topology.BeforeDelete {
		env = append(env, corev1.EnvVar{Name: "BALLAST_TERMINATION_POLICY", Value: string(c.Termination())})
	}
	spec, _ := c.hookSpec(call.Event)
	run := render.Run{Names: c.names, Namespace: c.Namespace(), Owner: c.in.Owner.UID, Event: call.Event, ID: c.HookRun(call.Event), Env: env}
	job := run.Job(spec)
	objects.SetCommon(job, c.Common()) // after it has its name, so that a change runs no hook again
	objects.SetCommon(&job.Spec.Template, c.Common())
	return ObjectOf(job)
}
