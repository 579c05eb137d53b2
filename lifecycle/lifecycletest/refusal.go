package lifecycletest

import (
	"errors"
	"slices"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// refusals returns the faults by which the API server refuses one write for good, as a quota does, or a webhook that
// is down. The operator must end Blocked, or do without the write.
func (r *run) refusals() []fault {
	if !r.env.operator.reconcilesWithBallast {
		return nil
	}
	return []fault{
		refusal("refuse", apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("refused for good by a fault"))),
		refusal("fail", apierrors.NewInternalError(errors.New("a webhook is down, by a fault"))),
	}
}

func refusal(name string, answer error) fault {
	return fault{name: name, inject: func(r *run, send func() error) error {
		// Without its status, an operator has no way to report anything. Calls to members have the firewall.
		write := r.points[len(r.points)-1]
		if write.subresource == "status" || !slices.Contains([]string{"create", "update", "patch", "delete"}, write.verb) {
			return send()
		}
		r.refused = lo.Assign(r.refused, map[point]error{write: answer})
		r.lasting = append(r.lasting, func() { delete(r.refused, write) })
		return answer
	}}
}

func (r *run) refuse(request Request, send func() error) error {
	if answer := r.refused[pointOf(request)]; answer != nil {
		return answer
	}
	return send()
}
