package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Writer is a client that stores numbered rows until the test ends, and remembers which were acknowledged.
type Writer struct {
	env *Env

	mu           sync.Mutex
	next         int
	acknowledged []int
	failures     int
	lastError    error
	lastStored   time.Time
	longestPause time.Duration
}

// StartWriter calls store with a new number twenty times a second, from one goroutine. A nil error is an acknowledgement.
func (e *Env) StartWriter(store func(ctx context.Context, row int) error) *Writer {
	w := &Writer{env: e}
	var running sync.WaitGroup
	running.Go(func() {
		for e.Context().Err() == nil {
			ctx, cancel := context.WithTimeout(e.Context(), 3*time.Second)
			row := w.Reserve(1)[0]
			err := store(ctx, row)
			cancel()
			if err == nil {
				w.Acknowledge(row)
			}
			w.note(err)
			time.Sleep(50 * time.Millisecond)
		}
	})
	e.Cleanup(running.Wait)
	return w
}

func (w *Writer) note(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failures, w.lastError = w.failures+1, err
		return
	}
	if !w.lastStored.IsZero() {
		w.longestPause = max(w.longestPause, time.Since(w.lastStored))
	}
	w.lastStored = time.Now()
}

// LongestPause returns the longest time between two acknowledgements, from the start of during until writes go on after it.
func (w *Writer) LongestPause(during func()) time.Duration {
	w.env.Helper()
	w.WaitProgress()
	w.mu.Lock()
	w.longestPause = 0
	w.mu.Unlock()
	during()
	w.WaitProgress()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.longestPause
}

// NoneFails requires that every write is acknowledged, from the start of during until writes have gone on after it.
func (w *Writer) NoneFails(during func()) {
	w.env.Helper()
	w.WaitProgress()
	w.mu.Lock()
	w.failures = 0
	before := len(w.acknowledged)
	w.mu.Unlock()
	during()
	w.WaitProgress()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failures > 0 {
		w.env.Fatalf("%d writes failed, the last with %v", w.failures, w.lastError)
	}
	w.env.Step("none of %d writes failed", len(w.acknowledged)-before)
}

// Reserve returns n unused numbers, for rows that the test stores itself.
func (w *Writer) Reserve(n int) []int {
	w.mu.Lock()
	defer w.mu.Unlock()
	rows := make([]int, n)
	for i := range rows {
		w.next++
		rows[i] = w.next
	}
	return rows
}

// Acknowledge adds rows to those that must never be lost.
func (w *Writer) Acknowledge(rows ...int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = append(w.acknowledged, rows...)
}

// Acknowledged returns the rows that must never be lost.
func (w *Writer) Acknowledged() []int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.acknowledged)
}

// Rewind gives up all acknowledged rows but the first n, for a test that loses data on purpose. Nothing may be taking writes.
func (w *Writer) Rewind(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = w.acknowledged[:n]
}

// Forgive gives up the given rows, for a test in which the engine itself may lose some.
func (w *Writer) Forgive(rows ...int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = slices.DeleteFunc(w.acknowledged, func(row int) bool { return slices.Contains(rows, row) })
}

// WaitProgress waits until a few more rows are acknowledged.
func (w *Writer) WaitProgress() {
	w.env.Helper()
	want := len(w.Acknowledged()) + 3
	w.env.Eventually("writes to be acknowledged", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.acknowledged) < want {
			return fmt.Errorf("only %d of %d; the last error: %w", len(w.acknowledged), want, w.lastError)
		}
		return nil
	})
}

// Verify requires that writes go on, and that stored returns every row acknowledged before it was called.
func (w *Writer) Verify(stored func() []int) {
	w.env.Helper()
	w.WaitProgress()
	want := w.Acknowledged()
	got := slices.Sorted(slices.Values(stored()))
	lost := slices.DeleteFunc(slices.Clone(want), func(row int) bool {
		_, found := slices.BinarySearch(got, row)
		return found
	})
	if len(lost) > 0 {
		w.env.Fatalf("lost %d of %d acknowledged rows, the first being %d", len(lost), len(want), lost[0])
	}
	w.env.Step("all %d acknowledged rows are there", len(want))
}
