package executor

import (
	"context"
	"errors"
	"net/http/httptrace"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/plan"
)

// answerGrace is how long the client may take to return once the server has begun to answer.
const answerGrace = time.Second

// evict asks once for a pod's eviction.
//
// A spent budget answers 429, which the client returns at once. A budget that its controller has
// yet to see adds "Retry-After: 10", on which client-go sleeps and asks again, up to ten times: the
// pod could go long after the facts that chose it. controller-runtime cannot turn that off, so the
// request is cancelled if the client has its answer and still does not return. A plain deadline
// would also cut off a slow admission webhook.
func (e Executor) evict(ctx context.Context, a plan.Action) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	postponed := apierrors.NewTooManyRequests("the API server put the eviction off; try again later", 0)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotFirstResponseByte: func() { time.AfterFunc(answerGrace, func() { cancel(postponed) }) },
	})

	name := metav1.ObjectMeta{Namespace: a.Target.Namespace, Name: a.Target.Name}
	err := e.Client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, &policyv1.Eviction{
		ObjectMeta:    name,
		DeleteOptions: &metav1.DeleteOptions{Preconditions: a.Preconditions.API()},
	})
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), postponed) {
		return postponed
	}
	return err
}
