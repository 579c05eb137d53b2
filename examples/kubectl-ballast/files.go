package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
)

func fileFlag(cmd *cobra.Command, names *[]string, required bool) {
	cmd.Flags().StringArrayVarP(names, "filename", "f", nil, "A file with Clusters, in YAML or JSON; - is standard input")
	utilruntime.Must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	if required {
		utilruntime.Must(cmd.MarkFlagRequired("filename"))
		cmd.ValidArgsFunction = cobra.NoFileCompletions
		cmd.Args = func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; give a file with -f", args[0])
			}
			return nil
		}
	}
}

// load reads the Clusters in some files, and counts the objects of other kinds.
func (a *app) load(names []string) (clusters []manifest.Cluster, others int, err error) {
	var none error
	for _, name := range names {
		file, readErr := manifest.Open(name, a.in)
		err, none = errors.Join(err, readErr), errors.Join(none, file.NoCluster())
		clusters, others = append(clusters, file.Clusters...), others+len(file.Others)+len(file.Skipped)
	}
	if err == nil && len(clusters) == 0 {
		err = none
	}
	return clusters, others, err
}

// loadValid loads the Clusters and validates each on its own, without merging it with a live one.
func (a *app) loadValid(names []string) ([]manifest.Cluster, error) {
	clusters, _, err := a.load(names)
	for _, c := range clusters {
		err = errors.Join(err, c.Explain(a.planner.Validate(c.Name, c.Spec, field.NewPath("spec"))))
	}
	return clusters, err
}
