package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/topology"
)

// switchCommands returns the commands that set a state. Running one twice changes nothing.
func (a *app) switchCommands() []*cobra.Command {
	command := func(verb, short string, edit func(*v1alpha1.Cluster)) *cobra.Command {
		cmd := &cobra.Command{Use: verb + " CLUSTER", Short: short, Args: argumentsAsInUse, ValidArgsFunction: a.completeArguments(nil)}
		return a.operationCommand(cmd, func(snapshot, []string) (operation, error) { return operation{what: verb, edit: edit}, nil })
	}
	return []*cobra.Command{
		command("stop", "Stop every pod in order, and keep the volumes", func(c *v1alpha1.Cluster) { c.Spec.Stopped = true }),
		command("start", "Start a stopped cluster, the last primary first", func(c *v1alpha1.Cluster) { c.Spec.Stopped = false }),
		command("pause", "Pause the operator's changes; it still updates the status", func(c *v1alpha1.Cluster) {
			if !isPaused(c) {
				c.Annotations[topology.PausedAnnotation] = "true"
			}
		}),
		command("resume", "Resume a paused cluster", func(c *v1alpha1.Cluster) { delete(c.Annotations, topology.PausedAnnotation) }),
	}
}

func isPaused(c *v1alpha1.Cluster) bool {
	value, set := c.Annotations[topology.PausedAnnotation]
	return set && !strings.EqualFold(value, "false")
}
