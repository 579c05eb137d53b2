package rules

import (
	"strings"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Package children scales the Deployments that run with the members. The rules here wait for them.

// WatchDeployments reports those that have not rolled out.
func WatchDeployments(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, deployment := range c.Deployments() {
		if !deployment.RolledOut {
			d = d.And(decision.Decision{Verdict: decision.Waiting, Waits: []plan.Wait{awaitDeployment(c, deployment, plan.DeploymentNotReady, "is not ready")}})
		}
	}
	return d
}

// awaitDeploymentsStopped holds a stop up until their pods are gone, as they may use the members.
func awaitDeploymentsStopped(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, deployment := range c.Deployments() {
		if !deployment.Stopped {
			d = d.And(decision.WaitFor(awaitDeployment(c, deployment, plan.DependantsRunning, "stops before the members of "+c.Name())))
		}
	}
	return d
}

func awaitDeployment(c snapshot.Component, deployment snapshot.Deployment, reason plan.Reason, state string) plan.Wait {
	w := plan.Wait{
		Reason: reason, Target: deployment.Ref(), Since: c.Timestamp(), Message: strings.TrimSuffix(deployment.Ref().String()+" "+state+": "+deployment.Trouble, ": "),
		Remedy: "See why with " + remedy.Kubectl(c.Cluster, "describe", deployment.Ref().String()) + ".",
	}
	w.Since = diagnosis.FirstSeen(c.Cluster, w)
	return w
}
