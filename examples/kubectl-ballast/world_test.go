package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

var update = flag.Bool("update", false, "write the golden output under testdata")

// shop returns testdata/shop.yaml, with some replacements.
func shop(oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(string(lo.Must(os.ReadFile("testdata/shop.yaml"))))
}

// world is a simulated Kubernetes with an operator, and a person at a shell.
type world struct {
	*testing.T
	env *lifecycletest.Env
	// client is the person's. interactive says that they sit at a terminal.
	client      client.Client
	interactive bool
	transcript  strings.Builder
}

// newWorld returns one in which the file has been applied, and the operator has done all it can.
func newWorld(t *testing.T, file string) *world {
	t.Helper()
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: manifest.Scheme})
	w := &world{T: t, env: env, client: env.Client()}
	w.startOperator()
	if file != "" {
		w.apply(file)
		env.Settle()
	}
	return w
}

func (w *world) simulate(p lifecycle.Planner) lifecycle.Planner {
	p.Engines = lo.Map(p.Engines, func(e ha.Engine, _ int) ha.Engine { return w.env.Simulate(e) })
	return p
}

func (w *world) startOperator(mirrors ...string) {
	a := app{mirrors: mirrors}
	w.must(a.preparePlanner())
	w.env.Start(lifecycletest.For(
		func(_ context.Context, c *v1alpha1.Cluster) (lifecycle.Desired, error) {
			return lifecycle.Desired{Spec: c.Spec}, nil
		},
		func(c *v1alpha1.Cluster) *topology.Status { return &c.Status },
		reconciler.Options{Planner: w.simulate(a.planner)}))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// apply stands in for kubectl apply. The end-to-end tests use the real one.
func (w *world) apply(text string) {
	w.Helper()
	file, err := manifest.Read("file", strings.NewReader(text))
	w.must(err)
	for _, c := range file.Clusters {
		c.Namespace = "default"
		live, applied := &v1alpha1.Cluster{}, map[string]string{corev1.LastAppliedConfigAnnotation: string(c.JSON)}
		if err := w.env.Client().Get(w.Context(), client.ObjectKeyFromObject(c), live); apierrors.IsNotFound(err) {
			c.Annotations = lo.Assign(c.Annotations, applied)
			w.must(w.env.Client().Create(w.Context(), c.Cluster))
			continue
		}
		after, err := clientSideApply(live, c)
		w.must(err)
		after.Annotations = lo.Assign(after.Annotations, applied)
		w.must(w.env.Client().Update(w.Context(), after))
	}
}

func (w *world) owner() *v1alpha1.Cluster {
	w.Helper()
	var c v1alpha1.Cluster
	w.must(w.env.Client().Get(w.Context(), client.ObjectKey{Namespace: "default", Name: "shop"}, &c))
	return &c
}

func (w *world) pods() []corev1.Pod {
	var list corev1.PodList
	w.must(w.env.Client().List(w.Context(), &list, client.HasLabels{topology.ComponentLabel}))
	return list.Items
}

func (w *world) postgres() *lifecycletest.System { return w.env.System("default", "shop-postgres") }

func (w *world) connect(_ clientcmd.ClientConfig, p lifecycle.Planner) (*session, error) {
	return &session{
		client: w.client, namespace: "default", planner: w.simulate(p), now: w.env.Now,
		pause: func(context.Context) { w.env.Advance(pollInterval) },
		logs: func(_ context.Context, pod client.ObjectKey, o *corev1.PodLogOptions) ([]byte, error) {
			return fmt.Appendf(nil, "the last %d lines of %s in %s\n\x1b[2Jfatal: no luck\n", *o.TailLines, o.Container, pod.Name), nil
		},
	}, nil
}

// run runs a command line, requires its exit code, and returns its standard output.
func (w *world) run(code int, line, stdin string) string {
	w.Helper()
	stdout, stderr, got := runWith(w.Context(), &app{interactive: w.interactive, connect: w.connect}, line, stdin)
	fmt.Fprintf(&w.transcript, "$ kubectl ballast %s\n%s", line, stdout)
	for line := range strings.Lines(stderr) {
		fmt.Fprintln(&w.transcript, strings.TrimSpace("! "+line))
	}
	fmt.Fprintf(&w.transcript, "[exit %d]\n\n", got)
	if got != code {
		w.Fatalf("want exit code %d:\n%s", code, &w.transcript)
	}
	return stdout
}

func runWith(ctx context.Context, a *app, line, stdin string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	a.in, a.out, a.err = strings.NewReader(stdin), printer{to: &out}, printer{to: &errs}
	args := strings.Fields(line)
	if i := slices.Index(args, "''"); i >= 0 {
		args[i] = ""
	}
	code = a.run(ctx, args)
	return out.String(), errs.String(), code
}

// golden compares all that has been run with the file that is named after the test.
func (w *world) golden() {
	w.Helper()
	name := filepath.Join("testdata", strings.TrimPrefix(w.Name(), "Test")+".txt")
	// A volume check is named after its request, and the plugin ends each request with random text.
	got := regexp.MustCompile(`-volumes-h[0-9a-f]{8}`).ReplaceAllString(w.transcript.String(), "-volumes-hXXXXXXXX")
	if *update {
		w.must(os.WriteFile(name, []byte(got), 0o644))
	}
	want, err := os.ReadFile(name)
	w.must(err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		w.Errorf("%s, which -update writes (-want +got):\n%s", name, diff)
	}
}

// unchanged requires that f writes nothing to the Cluster.
func (w *world) unchanged(f func()) {
	w.Helper()
	before := w.owner().ResourceVersion
	if f(); w.owner().ResourceVersion != before {
		w.Fatalf("the Cluster was written:\n%s", &w.transcript)
	}
}

// viewer is the client of a person who may not read Secrets.
type viewer struct{ client.Client }

func (v viewer) Get(ctx context.Context, key client.ObjectKey, into client.Object, o ...client.GetOption) error {
	if _, secret := into.(*corev1.Secret); secret {
		return apierrors.NewForbidden(corev1.Resource("secrets"), key.Name, os.ErrPermission)
	}
	return v.Client.Get(ctx, key, into, o...)
}

func (v viewer) List(ctx context.Context, into client.ObjectList, o ...client.ListOption) error {
	if _, secrets := into.(*corev1.SecretList); secrets {
		return apierrors.NewForbidden(corev1.Resource("secrets"), "", os.ErrPermission)
	}
	return v.Client.List(ctx, into, o...)
}
