package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

// completionTimeout keeps a server that does not answer from hanging the shell.
const completionTimeout = 3 * time.Second

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(name, complete))
}

// completeLive offers the words that list returns. A shell cannot show an error during completion,
// so on an error it offers nothing.
func (a *app) completeLive(cmd *cobra.Command, typed string, list func(context.Context, *session) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	a.overrides.Timeout = completionTimeout.String()
	var words []string
	s, err := a.session()
	if err == nil {
		words, err = list(cmd.Context(), s)
	}
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	return beginningWith(typed, words)
}

func beginningWith(typed string, words []string) ([]string, cobra.ShellCompDirective) {
	return lo.Filter(words, func(word string, _ int) bool { return strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeCluster(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeLive(cmd, typed, func(ctx context.Context, s *session) ([]string, error) {
		all, err := s.clusters(ctx, s.namespace)
		return lo.Without(namesOf(all), given...), err
	})
}

// completeArguments completes a cluster's name, and then one of its targets, if the command has any.
func (a *app) completeArguments(targets func(*v1alpha1.Cluster) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0:
			return a.completeCluster(cmd, nil, typed)
		case len(args) > 1 || targets == nil:
			return beginningWith(typed, nil)
		}
		return a.completeLive(cmd, typed, func(ctx context.Context, s *session) ([]string, error) {
			c, err := s.cluster(ctx, args[0])
			if err != nil {
				return nil, err
			}
			return targets(c), nil
		})
	}
}

func (a *app) completeNamespace(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeLive(cmd, typed, func(ctx context.Context, s *session) ([]string, error) {
		var list corev1.NamespaceList
		err := s.client.List(ctx, &list)
		return lo.Map(list.Items, func(n corev1.Namespace, _ int) string { return n.Name }), err
	})
}

func (a *app) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.clientConfig().RawConfig() // without one, there is no context to offer
	return beginningWith(typed, slices.Sorted(maps.Keys(config.Contexts)))
}
