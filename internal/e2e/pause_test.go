package e2e

import (
	"strconv"
	"testing"
	"time"
)

// BenchmarkRolloutPause compares how long a rollout keeps a client from writing with how long Patroni's own switchover does.
// The two take turns on one cluster, so that both meet the same load. The target for their ratio is 1.2 at most.
func BenchmarkRolloutPause(b *testing.B) {
	p := newLonePostgres(b)
	var bare, rollout time.Duration
	for release := 2; b.Loop(); release++ {
		switchover := p.writer.LongestPause(func() { p.movePrimary(after(p.primary())) })
		update := p.writer.LongestPause(func() {
			p.wantRollout(func() { p.release(strconv.Itoa(release)) })
		})
		p.Step("a switchover paused writes for %.2f s, a rollout for %.2f s", switchover.Seconds(), update.Seconds())
		bare, rollout = bare+switchover, rollout+update
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.Seconds()/float64(b.N), "s/switchover")
	b.ReportMetric(rollout.Seconds()/float64(b.N), "s/rollout")
	b.ReportMetric(rollout.Seconds()/bare.Seconds(), "ratio")
}
