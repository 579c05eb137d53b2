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

// evict requests a pod's eviction exactly once.
//
// If the PodDisruptionBudget allows no disruption, the server answers 429 and the client returns
// immediately. But if the disruption controller has not processed the PDB yet, the answer also
// carries "Retry-After: 10", and client-go sleeps and retries up to ten times. The pod could then
// be evicted long after the observation that made it safe. controller-runtime cannot disable those
// retries, so the request is cancelled if the client has received an answer and still does not
// return. A plain deadline would not do, because it would also cut off a slow admission webhook.
func (e Executor) evict(ctx context.Context, a plan.Action) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	postponed := apierrors.NewTooManyRequests("the API server postponed the eviction; try again later", 0)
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
