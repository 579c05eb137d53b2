package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/topology"
)

// switchCommands set a state, so giving one twice changes nothing.
func (a *app) switchCommands() []*cobra.Command {
	command := func(verb, short string, edit func(*v1alpha1.Cluster)) *cobra.Command {
		cmd := &cobra.Command{Use: verb + " CLUSTER", Short: short, Args: argumentsAsInUse, ValidArgsFunction: a.completeArguments(nil)}
		return a.orderCommand(cmd, func(snapshot, []string) (order, error) { return order{what: verb, edit: edit}, nil })
	}
	return []*cobra.Command{
		command("stop", "Take every pod down, in order; the volumes stay", func(c *v1alpha1.Cluster) { c.Spec.Stopped = true }),
		command("start", "Start a stopped cluster, the last primary first", func(c *v1alpha1.Cluster) { c.Spec.Stopped = false }),
		command("pause", "Have the operator write nothing but the status", func(c *v1alpha1.Cluster) {
			if !isPaused(c) {
				c.Annotations[topology.PausedAnnotation] = "true"
			}
		}),
		command("resume", "End a pause", func(c *v1alpha1.Cluster) { delete(c.Annotations, topology.PausedAnnotation) }),
	}
}

func isPaused(c *v1alpha1.Cluster) bool {
	value, set := c.Annotations[topology.PausedAnnotation]
	return set && !strings.EqualFold(value, "false")
}
