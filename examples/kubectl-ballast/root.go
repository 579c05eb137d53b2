package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/pgbouncer"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/lifecycle"
)

// app is one run of the plugin: its input and output, and the flags that all commands share.
type app struct {
	in          io.Reader
	interactive bool
	out, err    printer
	connect     func(clientcmd.ClientConfig, lifecycle.Planner) (*session, error)

	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	output     string
	mirrors    []string

	// argsAccepted means that the command line is valid, so a later error is not a usage error.
	argsAccepted bool
	planner      lifecycle.Planner
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-ballast",
		Short: "Preview, inspect and operate Ballast clusters",
		Long: `Preview, inspect and operate Ballast clusters.

Exit codes: 0 done, 1 failed, 2 usage error, 3 still in progress, 4 blocked or refused, 5 --fail-on applies.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ballast"},
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), a.preparePlanner())
			a.argsAccepted = err == nil
			return err
		},
	}
	root.SetOut(a.out.to)
	root.SetErr(a.err.to)

	flags := root.PersistentFlags()
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&a.overrides, flags, names)
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "Path to the kubeconfig file")
	flags.StringArrayVar(&a.mirrors, "mirror", nil, "A site-wide mirror rule that the operator has, as FROM=TO")
	choiceFlag(root, &a.output, "output", "o", "Output format", "text", "json")
	completeFlag(root, "namespace", a.completeNamespace)
	completeFlag(root, "context", a.completeContext)

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Inspect:", []*cobra.Command{a.planCommand(), a.statusCommand(), a.whyCommand(), a.backupsCommand(), a.imagesCommand(), a.graphCommand(), a.adoptCommand()}},
		{"Operate:", slices.Concat(a.switchCommands(), a.requestCommands(), []*cobra.Command{a.restoreCommand(), a.upgradeCommand(), a.releaseCommand()})},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// preparePlanner configures the same planner as the example operator uses.
func (a *app) preparePlanner() error {
	a.planner = lifecycle.Planner{Engines: []ha.Engine{
		patroni.Engine(patroni.Options{}), zookeeper.Engine(zookeeper.Options{}), minio.Engine(minio.Options{}),
		redis.Engine(redis.Options{}), pgbouncer.Engine(pgbouncer.Options{}),
	}}
	for _, rule := range a.mirrors {
		from, to, ok := strings.Cut(rule, "=")
		if !ok {
			return fmt.Errorf("--mirror %q: want FROM=TO, such as docker.io=registry.example.com/hub", rule)
		}
		a.planner.Images.Mirrors = append(a.planner.Images.Mirrors, images.Mirror{From: from, To: to})
	}
	return a.planner.Images.Validate(field.NewPath("--mirror")).ToAggregate()
}

func (a *app) clientConfig() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &a.overrides)
}

func (a *app) session() (*session, error) { return a.connect(a.clientConfig(), a.planner) }

// report prints a command's result as JSON, or calls text to print it.
func (a *app) report(result any, text func()) error {
	if a.output == "json" {
		return a.out.json(result, "  ")
	}
	text()
	return nil
}

// choice is the value of a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("want %s%s", strings.Join(c.allowed, " or "), didYouMean(word, c.allowed))
	}
	*c.value = word
	return nil
}

func choiceFlag(cmd *cobra.Command, value *string, name, short, usage string, allowed ...string) {
	cmd.PersistentFlags().VarP(choice{value, allowed}, name, short, usage)
	completeFlag(cmd, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func didYouMean(wrong string, known []string) string {
	if near := manifest.Nearest(wrong, known...); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
