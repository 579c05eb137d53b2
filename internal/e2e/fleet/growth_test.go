package fleet

import "testing"

// BenchmarkGrowth is of the resident memory with a fleet of the given size: at its peak while the fleet is created, after
// a restart, and for one of four shards.
func BenchmarkGrowth(b *testing.B) {
	for b.Loop() {
		s := newServer(b)
		o := s.settled(*size)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(o.memory("VmHWM"), "MiB-peak")
		o.kill()
		o = s.startOperator()
		b.ReportMetric(o.memory("VmHWM"), "MiB-peak-at-restart")
		whole := o.memory("VmRSS")
		o.kill()
		o = s.startOperator("--selector=shard=0")
		b.ReportMetric(whole, "MiB")
		b.ReportMetric(o.memory("VmRSS")/whole, "shard/whole")
		o.kill()
		s.stop()
	}
}
