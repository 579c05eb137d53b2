package contract

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAnAcknowledgedWriteCanBeLost(t *testing.T) {
	for name, test := range map[string]struct {
		// store says whether the number is stored, and what the client is told.
		store func(n int) (bool, error)
		want  string
	}{
		"all are stored":        {func(int) (bool, error) { return true, nil }, ""},
		"a refused one is not":  {func(n int) (bool, error) { return n != 2, map[int]error{2: errors.New("refused")}[n] }, ""},
		"two are dropped":       {func(n int) (bool, error) { return n != 2 && n != 3, nil }, "acknowledged writes are lost, from 2 to 3"},
		"none is taken anymore": {func(int) (bool, error) { return false, errors.New("read-only") }, "read-only"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &system{suite: Suite{Patience: time.Minute}}
				s.suite.Verify = func(_ context.Context, _ *Cluster, acknowledged []int) ([]int, error) {
					return slices.DeleteFunc(acknowledged, func(n int) bool { stored, _ := test.store(n); return stored }), nil
				}
				go s.writer.run(t.Context(), time.Second, func(_ context.Context, n int) error { _, err := test.store(n); return err })
				err := s.verify(t.Context())
				if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %q", err, test.want)
				}
			})
		})
	}
}
