package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// hook runs a user's command as a Job. Rules and other operations call [RunHook] where an event occurs, and
// a person may ask to run a hook again or to skip it.
func hook() Operation {
	return Operation{
		Name: "hook",
		Requests: []Request{
			{Key: topology.RerunHookAnnotation, DuringTeardown: true, Address: byHook, Accept: acceptRerun},
			{Key: topology.SkipHookAnnotation, DuringTeardown: true, Address: byHook, Accept: acceptSkip},
		},
		InProgress: func(e record.Component) bool { return len(e.Hooks.Due) > 0 },
	}
}

// RunHook runs the hook for an event. It passes once that is done, or if there is none, and is exclusive
// until then.
//
// The Job's name follows from the record, and the record says when it is done, so a crash neither runs it
// twice nor loses it. No Job starts while another of the component's has a pod that runs.
func RunHook(c snapshot.Component, call snapshot.HookCall) decision.Decision {
	event := call.Event
	if !c.CanRunHook(event) || c.HookDone(event) {
		return decision.Pass()
	}
	// A run that succeeded counts, even if the hook has been edited since.
	if slices.ContainsFunc(c.JobsOf(event), snapshot.Job.Succeeded) {
		return markDone("that "+hookName(c, event)+" is done", event)
	}
	want := c.RenderedJob(call)
	return decision.Decision{Jobs: []snapshot.Object{want}}.And(awaitJob(c, call, want))
}

// RunDueHook runs a once-only hook, if it is due.
func RunDueHook(c snapshot.Component, event topology.Event) decision.Decision {
	if !c.HookDue(event) {
		return decision.Pass()
	}
	return RunHook(c, snapshot.HookCall{Event: event})
}

func hookName(c snapshot.Component, event topology.Event) string {
	return fmt.Sprintf("the %s hook of %s", event, c.Name())
}

func awaitJob(c snapshot.Component, call snapshot.HookCall, want snapshot.Object) decision.Decision {
	job, exists := lo.Find(c.Jobs(), func(job snapshot.Job) bool { return job.Name() == want.Name() })
	_, failed := job.Failure()
	switch {
	case failed:
		return decision.Block(jobFailed(c, job, call.Event))
	case exists:
		return jobRunning(c, job, call.Event)
	case c.Object(want.Ref()).Exists():
		return decision.Block(decision.NameTaken(want.Ref())).After(decision.UnwatchedInterval)
	case anyHookRuns(c):
		return decision.WaitFor(EarlierHookRuns(c, hookName(c, call.Event)))
	}
	message := fmt.Sprintf("run the %s hook", call.Event)
	if call.Member != "" {
		message += " for " + call.Member
	}
	d := decision.Do(decision.Create(decision.StageMember, want.Copy(), plan.RunHook, message))
	d.Live = true
	return d
}

// EarlierHookRuns is the wait of a hook for another of the component's to end.
func EarlierHookRuns(c snapshot.Component, hook string) plan.Wait {
	return plan.Wait{Reason: plan.HookRunning, Target: c.SetRef(), Message: hook + " waits for an earlier one to end"}
}

func anyHookRuns(c snapshot.Component) bool {
	return !lo.EveryBy(c.Jobs(), snapshot.Job.Finished) || slices.ContainsFunc(c.HelperPods(), func(pod snapshot.Pod) bool {
		return pod.JobName() != "" && !pod.WorksOnBackups() && pod.Phase() != corev1.PodSucceeded && pod.Phase() != corev1.PodFailed
	})
}

func jobRunning(c snapshot.Component, job snapshot.Job, event topology.Event) decision.Decision {
	w, reads := diagnosis.Job(c, job, hookName(c, event), plan.Wait{
		Reason: plan.HookRunning, Target: job.Ref(), Since: job.Created(), Message: hookName(c, event) + " is running",
		Remedy: "Follow it with " + remedy.Kubectl(c.Cluster, "logs", "job/"+job.Name()) + ".",
	})
	w.Remedy += " To go on without it, and lose whatever it would have saved, run " + remedy.SkipHook(c, event) + "."
	return decision.WaitFor(w).And(reads)
}

func jobFailed(c snapshot.Component, job snapshot.Job, event topology.Event) plan.Wait {
	why, _ := job.Failure()
	if pod := c.LastPodOf(job); pod.Exists() {
		if end := podstatus.Container(pod.Copy(), "hook").State.Terminated; end != nil {
			why += fmt.Sprintf("; its last attempt exited with %d", end.ExitCode)
		}
	}
	return plan.Wait{
		Reason: plan.HookFailed, Target: job.Ref(), Message: hookName(c, event) + " failed: " + why,
		Remedy: fmt.Sprintf("See why with %s. Editing the hook runs it again, and so does %s. To go on without it, and lose whatever it would have saved, run %s.",
			remedy.Kubectl(c.Cluster, "logs", "job/"+job.Name()), remedy.RerunHook(c, event), remedy.SkipHook(c, event)),
	}
}

// hookHasFailed reports whether a decision of [RunHook] says that the hook's Job has failed.
func hookHasFailed(d decision.Decision) bool {
	return slices.ContainsFunc(d.Waits, func(w plan.Wait) bool { return w.Reason == plan.HookFailed })
}

func markDone(sentence string, events ...topology.Event) decision.Decision {
	return decision.Record(sentence, func(e *record.Component) {
		e.Hooks.Done, e.Hooks.Due = append(lo.Without(e.Hooks.Done, events...), events...), lo.Without(e.Hooks.Due, events...)
	})
}

// RearmHooks makes the next call for each event a new run.
func RearmHooks(c snapshot.Component, sentence string, events ...topology.Event) decision.Decision {
	return decision.Record(sentence, func(e *record.Component) {
		e.Hooks.Done = lo.Without(e.Hooks.Done, events...)
		for _, event := range events {
			if c.CanRunHook(event) {
				e.Hooks.Runs = lo.Assign(e.Hooks.Runs, map[topology.Event]int{event: e.Hooks.Runs[event] + 1})
			}
		}
	})
}

// recordAndRearm ends an operation, so that its hooks run anew for the next one.
func recordAndRearm(c snapshot.Component, sentence string, edit func(*record.Component), events ...topology.Event) decision.Decision {
	return decision.Record(sentence, edit).And(RearmHooks(c, sentence, events...))
}

func acceptRerun(c snapshot.Component, r Asked) (decision.Decision, error) {
	event := topology.Event(r.Part)
	jobs, sentence := c.JobsOf(event), "to run "+hookName(c, event)+" again"
	switch {
	case len(jobs) > 0 && !jobs[0].Finished():
		return decision.Pass(), errors.New("it is still running")
	case event == topology.Initialize || event == topology.AfterCreate:
		return recordAndRearm(c, sentence, func(e *record.Component) { e.Hooks.Due = append(lo.Without(e.Hooks.Due, event), event) }, event), nil
	case len(jobs) == 0:
		return decision.Pass(), errors.New("it has not failed, and nothing calls for it now")
	}
	return RearmHooks(c, sentence, event), nil
}

func acceptSkip(c snapshot.Component, r Asked) (decision.Decision, error) {
	event := topology.Event(r.Part)
	switch {
	case event == topology.Switchover:
		return decision.Pass(), errors.New("skipping it would change the primary on a guess; it ends at its deadline")
	case len(c.JobsOf(event)) == 0 && !c.HookDue(event) && event != topology.BeforeDelete:
		return decision.Pass(), errors.New("nothing waits for it now")
	}
	return markDone("to skip "+hookName(c, event), event), nil
}
