package fleet

import (
	"fmt"
	"testing"
	"time"
)

// spareMemory is how many MiB must be free for a fleet to grow by another namespace, and then to be listed.
const spareMemory = 4096

// BenchmarkGrowth grows a fleet to the given size, or as far as the machine's memory allows. It measures the operator's resident memory:
// on the way, after a restart, and for one of four shards. With every primary probed, it then times an edit against one among
// 100 clusters, and a cordon of the node that has a tenth of the primaries, 200 at most.
func BenchmarkGrowth(b *testing.B) {
	for b.Loop() {
		s := newServer(b)
		n := grow(b, s.startOperator())
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(n), "clusters")

		o := s.startOperator()
		o.awaitReconciles(n)
		b.ReportMetric(o.memory("VmHWM"), "MiB-peak-at-restart")
		whole := o.memory("VmRSS")
		o.kill()
		o = s.startOperator("--selector=shard=0")
		o.awaitReconciles(n / 4)
		shard := o.memory("VmRSS")
		o.kill()
		fmt.Printf("after a restart: %.0f MiB; one of four shards: %.0f MiB\n", whole, shard)
		b.ReportMetric(shard/whole, "shard/whole")

		large := s.probed(n)
		steady, busy := large.editLatencies()
		primaries := min(n/10, 200)
		large.round()
		b.ReportMetric(large.cordon(primaries).Seconds(), fmt.Sprint("s/cordon-of-", primaries))
		large.stopAll()

		small := newProbedFleet(b, 100)
		steadyAmong100, busyAmong100 := small.editLatencies()
		b.ReportMetric(steady.Seconds()/steadyAmong100.Seconds(), "edit-large/100")
		b.ReportMetric(busy.Seconds()/busyAmong100.Seconds(), "busy-edit-large/100")
		small.stopAll()
	}
}

// grow adds clusters, ends the operator, and returns their number. It prints as it goes, since a large fleet takes an hour.
func grow(b *testing.B, o *operator) (n int) {
	defer o.kill()
	for _, some := range batches(*size) {
		if o.mebibytes("/proc/meminfo", "MemAvailable") < spareMemory {
			break
		}
		began := time.Now()
		o.createClusters(some)
		o.runClusters(some)
		o.awaitIdle()
		n += some.n
		fmt.Printf("%d clusters, after %v more: %.0f MiB at the peak; the machine has %.0f MiB free\n",
			n, time.Since(began).Round(time.Second), o.memory("VmHWM"), o.mebibytes("/proc/meminfo", "MemAvailable"))
	}
	b.ReportMetric(o.memory("VmHWM"), "MiB-peak")
	return n
}
