package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	writeTimeout = 3 * time.Second
	// retryPause spares a server that is busy starting, as each attempt is likely to be a new connection.
	retryPause = 500 * time.Millisecond
	// fewWrites is how many acknowledgements show that writes go on.
	fewWrites = 3
)

// writer stores rising numbers, and remembers which were acknowledged.
type writer struct {
	mu    sync.Mutex
	tally tally
}

// tally is what has come of the writes so far.
type tally struct {
	acknowledged []int
	failures     int
	lastFailure  error
}

func (w *writer) run(ctx context.Context, interval time.Duration, write func(context.Context, int) error) {
	for n := 1; ctx.Err() == nil; n++ {
		attempt, cancel := context.WithTimeout(ctx, writeTimeout)
		err := write(attempt, n)
		cancel()
		w.note(n, err)
		pause := interval
		if err != nil {
			pause = max(interval, retryPause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (w *writer) note(n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.tally.failures, w.tally.lastFailure = w.tally.failures+1, err
		return
	}
	w.tally.acknowledged = append(w.tally.acknowledged, n)
}

func (w *writer) read() tally {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tally
	t.acknowledged = slices.Clone(t.acknowledged)
	return t
}

// wentOn returns nil if a few writes have been acknowledged since an earlier tally.
func (t tally) wentOn(since tally) error {
	if n := len(t.acknowledged) - len(since.acknowledged); n < fewWrites {
		return errors.Join(fmt.Errorf("%d writes were acknowledged", n), t.lastFailure)
	}
	return nil
}

func (s *system) awaitWrites(ctx context.Context) error {
	before := s.writer.read()
	return s.await(ctx, "writes to be acknowledged", func(context.Context) error { return s.writer.read().wentOn(before) })
}

// outrun waits for writes that a member lacks if it has just fallen sick. A failed write ends the wait too,
// because a synchronous system acknowledges nothing while it waits for that member.
func (s *system) outrun(ctx context.Context) error {
	before := s.writer.read()
	return s.await(ctx, "writes during the sickness", func(context.Context) error {
		if now := s.writer.read(); now.failures == before.failures {
			return now.wentOn(before)
		}
		return nil
	})
}

// verify requires that writes go on, and that none is lost.
func (s *system) verify(ctx context.Context) error {
	if err := s.awaitWrites(ctx); err != nil {
		return err
	}
	acknowledged := s.writer.read().acknowledged
	var lost []int
	err := s.await(ctx, "the writes to be read back", func(ctx context.Context) (err error) {
		lost, err = s.suite.Verify(ctx, s.Cluster, slices.Clone(acknowledged))
		return err
	})
	if err == nil && len(lost) > 0 {
		return fmt.Errorf("%d of %d acknowledged writes are lost, from %d to %d", len(lost), len(acknowledged), slices.Min(lost), slices.Max(lost))
	}
	return err
}
