package contract

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// pollInterval can be short, because most checks read only caches.
const pollInterval = 250 * time.Millisecond

// await calls check until it returns nil. Its error should say what it saw instead.
func await(ctx context.Context, patience time.Duration, what string, check func(context.Context) error) error {
	var last error
	timeout := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil || last == nil { // the end of the context would hide the cause
			last = err
		}
		return err == nil, nil
	})
	if timeout != nil {
		return fmt.Errorf("timed out after %v waiting for %s: %w", patience, what, last)
	}
	return nil
}
