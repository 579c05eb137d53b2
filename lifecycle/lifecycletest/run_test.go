package lifecycletest_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

type step func(context.Context, lifecycletest.Process) (reconcile.Result, error)

// operate starts an operator for the ConfigMap "owner", and returns its count of reconciles.
func operate(t *testing.T, env *lifecycletest.Env, f step) *int {
	must(t, client.IgnoreAlreadyExists(env.Client().Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("owner")})))
	calls := new(int)
	env.Start(lifecycletest.Operator{For: &corev1.ConfigMap{}, New: func(p lifecycletest.Process) (reconcile.Reconciler, error) {
		return reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			*calls++
			return f(ctx, p)
		}), nil
	}})
	return calls
}

func returns(after time.Duration, err error) step {
	return func(context.Context, lifecycletest.Process) (reconcile.Result, error) {
		return reconcile.Result{RequeueAfter: after}, err
	}
}

func child(name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: named(name)}
	secret.Labels = map[string]string{topology.ClusterLabel: "owner"}
	return secret
}

func TestReconcilesFollowOnlyWatchedEvents(t *testing.T) {
	env := lifecycletest.New(t, lifecycletest.Options{})
	calls := operate(t, env, returns(0, nil))
	expect := func(after string, want int) {
		t.Helper()
		if env.Advance(time.Hour); *calls != want {
			t.Fatalf("%d reconciles after %s, want %d", *calls, after, want)
		}
	}
	expect("the start", 1)
	must(t, env.Client().Create(t.Context(), &corev1.Secret{ObjectMeta: named("unmanaged")}))
	expect("an unmanaged object's event", 1)
	resume := env.Lag(&corev1.Secret{})
	must(t, env.Client().Create(t.Context(), child("a")))
	expect("an event that lags", 1)
	resume()
	expect("its arrival", 2)
	env.Kill()
	must(t, env.Client().Create(t.Context(), child("b")))
	expect("the operator's death", 2)
}

func TestRequeuesComeOnTimeAndDoNotHoldUpSettle(t *testing.T) {
	env := lifecycletest.New(t, lifecycletest.Options{})
	calls := operate(t, env, returns(time.Minute, nil))
	if env.Advance(10*time.Minute - time.Second); *calls != 10 {
		t.Errorf("%d reconciles, want 10", *calls)
	}
	if env.Settle(); *calls != 13 {
		t.Errorf("%d reconciles, want 3 more", *calls)
	}
}

func TestTheCacheMissesAWriteUntilTheNextReconcile(t *testing.T) {
	env := lifecycletest.New(t, lifecycletest.Options{})
	var seen []bool
	operate(t, env, func(ctx context.Context, p lifecycletest.Process) (reconcile.Result, error) {
		err, key := p.Client.Create(ctx, child("a")), client.ObjectKeyFromObject(child("a"))
		seen = append(seen, p.Client.Get(ctx, key, &corev1.Secret{}) == nil, p.LiveReader.Get(ctx, key, &corev1.Secret{}) == nil)
		return reconcile.Result{}, client.IgnoreAlreadyExists(err)
	})
	env.Settle()
	got := fmt.Sprint(seen, env.Requests())
	if want := `[false true true true] [create Secret/a get Secret/a create Secret/a: secrets "a" already exists get Secret/a]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAKilledOperatorSendsNothingMore(t *testing.T) {
	env := lifecycletest.New(t, lifecycletest.Options{})
	operate(t, env, func(ctx context.Context, p lifecycletest.Process) (reconcile.Result, error) {
		return reconcile.Result{}, errors.Join(p.Client.Create(ctx, child("a")), p.Client.Create(ctx, child("b")))
	})
	env.Intercept(func(_ lifecycletest.Request, send func() error) error {
		defer env.Kill()
		env.Advance(time.Minute)
		return send()
	})
	env.Settle()
	var secrets corev1.SecretList
	must(t, env.Client().List(t.Context(), &secrets))
	if len(secrets.Items) != 1 || secrets.Items[0].CreationTimestamp.Minute() != 1 {
		t.Errorf("want one Secret, created a minute late: %v", secrets.Items)
	}
}

// fatal is a TB whose failure can be caught.
type fatal struct{}

func (fatal) Helper()                           {}
func (fatal) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func TestFailuresSayWhatWentWrong(t *testing.T) {
	n := 0
	for want, run := range map[string]func(*lifecycletest.Env){
		"failed 18 times in a row: boom": func(env *lifecycletest.Env) {
			operate(t, env, returns(0, errors.New("boom")))
			env.Settle()
		},
		"keeps waking itself": func(env *lifecycletest.Env) {
			operate(t, env, func(ctx context.Context, p lifecycletest.Process) (reconcile.Result, error) {
				n++
				return reconcile.Result{}, p.Client.Create(ctx, child(strconv.Itoa(n)))
			})
			env.Settle()
		},
		"the simulation did not settle": func(env *lifecycletest.Env) {
			operate(t, env, func(ctx context.Context, p lifecycletest.Process) (reconcile.Result, error) {
				return reconcile.Result{RequeueAfter: time.Second}, p.Client.Update(ctx, &corev1.ConfigMap{ObjectMeta: named("owner")})
			})
			env.Settle()
		},
		"settled before the condition became true": func(env *lifecycletest.Env) { env.RunUntil(func() bool { return false }) },
		"no simulated engine":                      func(env *lifecycletest.Env) { env.System("default", "typo").Primary() },
		`no node "typo"`:                           func(env *lifecycletest.Env) { env.KillNode("typo") },
		"needs For and New":                        func(env *lifecycletest.Env) { env.Start(lifecycletest.Operator{}) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the failure is %q, want one with %q", got, want)
				}
			}()
			run(lifecycletest.New(fatal{}, lifecycletest.Options{}))
		}()
	}
}
