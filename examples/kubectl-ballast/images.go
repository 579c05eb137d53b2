package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/lifecycle"
)

// imagePair is where an image comes from, and the name by which the pods pull it.
type imagePair struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

func (a *app) imagesCommand() *cobra.Command {
	var files []string
	var pairs bool
	cmd := &cobra.Command{
		Use:   "images -f FILE",
		Short: "List every image that a file's clusters would pull",
		Long:  "List the final reference of every image, after mirrors and pins: members, sidecars, hooks and image volumes. This does not connect to Kubernetes.",
		Example: `  kubectl ballast images -f store.yaml
  kubectl ballast images -f store.yaml --pairs | xargs -n2 crane copy`,
		RunE: func(*cobra.Command, []string) error { return a.images(files, pairs) },
	}
	fileFlag(cmd, &files, true)
	cmd.Flags().BoolVar(&pairs, "pairs", false, "Print SOURCE TARGET for each image that a mirror rule rewrites")
	return cmd
}

func (a *app) images(files []string, pairs bool) error {
	clusters, err := a.loadValid(files)
	if err != nil {
		return err
	}
	found, err := lo.MapErr(clusters, func(c manifest.Cluster, _ int) ([]imagePair, error) { return imagesOf(a.planner, c) })
	if err != nil {
		return err
	}
	all := lo.Uniq(lo.Flatten(found))
	slices.SortFunc(all, func(a, b imagePair) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Source, b.Source))
	})
	return a.report(items[imagePair]{all}, func() {
		for i, image := range all {
			switch {
			case pairs && image.Source == image.Target:
				a.err.line(notable, "No mirror rule matches %s.", image.Source)
			case pairs:
				a.out.line(plain, "%s %s", image.Source, image.Target)
			case i == 0 || image.Target != all[i-1].Target:
				a.out.line(plain, "%s", image.Target)
			}
		}
	})
}

// imagesOf returns a cluster's images. It renders without a policy first, to get the original
// names.
func imagesOf(planner lifecycle.Planner, c manifest.Cluster) ([]imagePair, error) {
	policy, spec := c.Spec.Images.Under(planner.Images), c.Spec
	planner.Images, spec.Images = images.Policy{}, images.Policy{}
	objects, errs := planner.Render(metav1.NamespaceDefault, c.Name, lifecycle.Desired{Spec: spec})
	if len(errs) > 0 {
		return nil, c.Explain(errs)
	}
	var pairs []imagePair
	for _, object := range objects {
		_, uses, err := images.Rewrite(policy, object)
		if err != nil {
			return nil, err
		}
		for _, use := range uses {
			// Copy the pinned digest, because the tag may point to another image by now.
			if _, digest, pinned := strings.Cut(use.Image, "@"); pinned && !strings.Contains(use.Original, "@") {
				use.Original += "@" + digest
			}
			pairs = append(pairs, imagePair{use.Original, use.Image})
		}
	}
	return pairs, nil
}
