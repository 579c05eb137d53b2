package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
)

type planFlags struct {
	files                []string
	offline, serverSide  bool
	fieldManager, failOn string
}

func (a *app) planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying a file would do",
		Long: `Show what "kubectl apply -f FILE" would do to the live cluster: the fields that change,
the pods that restart and in what order, and what destroys data. It changes nothing.`,
		Example: `  kubectl ballast plan -f shop.yaml
  kubectl ballast plan -f shop.yaml --fail-on data-loss && kubectl apply -f shop.yaml
  kustomize build . | kubectl ballast plan --offline -f -`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.plan(cmd.Context(), f) },
	}
	fileFlag(cmd, &f.files, true)
	cmd.Flags().BoolVar(&f.offline, "offline", false, "Do not connect to Kubernetes; validate the file and plan it as a new cluster")
	cmd.Flags().BoolVar(&f.serverSide, "server-side", false, "Merge as kubectl apply --server-side --force-conflicts does, by a dry run")
	cmd.Flags().StringVar(&f.fieldManager, "field-manager", "kubectl", "The manager that would apply the file, under --server-side")
	choiceFlag(cmd, &f.failOn, "fail-on", "", "Exit with 5 if the edit has at least this impact", "change", "disruption", "data-loss")
	cmd.MarkFlagsMutuallyExclusive("offline", "server-side")
	return cmd
}

func (a *app) plan(ctx context.Context, f planFlags) error {
	previews, err := a.previews(ctx, f)
	if err != nil {
		return err
	}
	err = a.report(items[preview]{previews}, func() {
		for i, p := range previews {
			if i > 0 {
				a.out.line(plain, "")
			}
			p.print(a.out)
		}
	})
	switch {
	case err != nil:
		return err
	case lo.SomeBy(previews, func(p preview) bool { return p.reaches(f.failOn) }):
		return exitf(exitFailOn, "the plan meets the --fail-on %s threshold", f.failOn)
	case lo.SomeBy(previews, func(p preview) bool { return len(p.Blocked) > 0 }):
		return exitWith(exitBlocked)
	default:
		return nil
	}
}

// items is the JSON output of a command that can report on any number of clusters.
type items[T any] struct {
	Items []T `json:"items"`
}

func (a *app) previews(ctx context.Context, f planFlags) ([]preview, error) {
	if f.offline {
		clusters, err := a.loadValid(f.files)
		if err != nil {
			return nil, err
		}
		return lo.MapErr(clusters, func(c manifest.Cluster, _ int) (preview, error) { return a.previewOffline(c) })
	}
	clusters, others, err := a.load(f.files)
	if err != nil {
		return nil, err
	}
	s, err := a.session()
	if err != nil {
		return nil, err
	}
	return lo.MapErr(clusters, func(c manifest.Cluster, _ int) (p preview, err error) {
		if c.Namespace, err = a.namespaceOf(c, s.namespace); err != nil {
			return p, err
		}
		if p, err = s.previewEdit(ctx, c, f); others > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("this plan ignores %s in the input; changing an object listed in restartOn also restarts members", count(others, "other object")))
		}
		return p, err
	})
}

func (a *app) namespaceOf(c manifest.Cluster, fallback string) (string, error) {
	flag := a.overrides.Context.Namespace
	if flag != "" && c.Namespace != "" && flag != c.Namespace {
		return "", exitf(exitUsage, "the file puts %s in namespace %s, and --namespace says %s", c.Name, c.Namespace, flag)
	}
	return cmp.Or(c.Namespace, flag, fallback), nil
}

// asNew returns a file's Cluster as the server would first store it.
func asNew(c manifest.Cluster) *v1alpha1.Cluster {
	return &v1alpha1.Cluster{Spec: c.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: c.Namespace, Name: c.Name, Annotations: c.Annotations, UID: "preview", Generation: 1,
	}}
}

// previewOffline plans as if the only existing objects were the Secrets and ConfigMaps that the
// spec refers to.
func (a *app) previewOffline(c manifest.Cluster) (p preview, err error) {
	if c.Namespace, err = a.namespaceOf(c, metav1.NamespaceDefault); err != nil {
		return p, err
	}
	owner := asNew(c)
	owner.Annotations = nil // requests and Ballast's own annotations apply only to a live cluster
	seen := lifecycle.Observed{Now: time.Now(), Gate: ha.Yes, Read: map[plan.Ref]plan.Source{}, Objects: placeholderSources(owner)}
	seen.Owner.ObjectMeta = owner.ObjectMeta
	seen.Owner.SetGroupVersionKind(clusterKind)
	for {
		snap, known := newSnapshot(a.planner, owner, seen), len(seen.Read)
		if len(snap.next.Needs) == 0 {
			p = newPreview(snap)
			p.New = true
			// No placeholder could stand in for these.
			p.Blocked = slices.DeleteFunc(p.Blocked, func(w plan.Wait) bool {
				return w.Reason == plan.RepositoryMissing || w.Reason == plan.CertificateInvalid
			})
			p.Notes = append(p.Notes, "this offline plan assumes a new cluster, and that the objects it refers to exist")
			return p, snap.invalid()
		}
		for _, need := range snap.next.Needs {
			seen.Read[need.Ref] = plan.Live
		}
		if len(seen.Read) == known {
			return p, fmt.Errorf("%s cannot be planned offline: it needs %v", c.Name, snap.next.Needs)
		}
	}
}

func (s *session) previewEdit(ctx context.Context, c manifest.Cluster, f planFlags) (preview, error) {
	live, after := &v1alpha1.Cluster{}, asNew(c)
	err := s.client.Get(ctx, client.ObjectKeyFromObject(c), live)
	switch {
	case isAbsent(err, c.Name):
		live, err = nil, nil
	case err == nil && f.serverSide:
		after, err = s.serverSideApply(ctx, live, c, f.fieldManager)
	case err == nil:
		after, err = clientSideApply(live, c)
	}
	if err == nil {
		err = c.Explain(s.planner.Validate(c.Name, after.Spec, field.NewPath("spec")))
	}
	if err != nil {
		return preview{}, err
	}

	var unedited snapshot
	if live != nil {
		if unedited, err = s.observe(ctx, live); err != nil {
			return preview{}, err
		}
	}
	snap, err := s.observeEdit(ctx, unedited, after)
	if err == nil && snap.restricted {
		err = errors.New("planning requires permission to read the cluster's Secrets and Roles; --offline works without it")
	}
	if err = cmp.Or(err, snap.invalid()); err != nil {
		return preview{}, err
	}
	p := newPreview(snap)
	if p.New = live == nil; p.New {
		return p, nil
	}
	if p.Changes, err = changesBetween(live, after); err != nil {
		return preview{}, err
	}
	p.noteBacklog(unedited)
	return p, nil
}
