package e2e

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkStart times a start until the first write through the Service, and until every replica streams. The baseline
// of the first is the primary's pod started directly, with no probes; that of the second is all pods started at once.
// The three take turns on one cluster.
func BenchmarkStart(b *testing.B) {
	p := newLonePostgres(b)
	p.stop(p.primary())
	var write, bareWrite, stream, bareStream time.Duration
	for b.Loop() {
		began := time.Now()
		w := p.untilFirstWrite(func() { p.SetStopped(false) })
		primary := p.untilStreaming()
		s := time.Since(began)
		p.Wait("Ready", "")
		p.stop(primary)
		p.operator.Kill()

		restore := p.withoutProbes()
		p.forgetAddresses()
		bareW := p.untilFirstWrite(func() { moveWindow(p.Env, alone(primary)) })
		p.stopBare(window{})
		restore()

		// A replica may win the election that follows, and lose the rows that were just written. No row is checked here.
		p.forgetAddresses()
		began = time.Now()
		moveWindow(p.Env, window{replicas: 3})
		primary = p.untilStreaming()
		bareS := time.Since(began)
		p.stopBare(alone(primary))
		p.stopBare(window{})
		p.operator.Start()
		p.waitStopped()

		p.Step("the first write came at %.2f s, bare at %.2f s; streaming at %.2f s, bare at %.2f s", w.Seconds(), bareW.Seconds(), s.Seconds(), bareS.Seconds())
		write, bareWrite, stream, bareStream = write+w, bareWrite+bareW, stream+s, bareStream+bareS
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(write.Seconds()/float64(b.N), "s-to-write")
	b.ReportMetric(write.Seconds()/bareWrite.Seconds(), "write-ratio")
	b.ReportMetric(stream.Seconds()/float64(b.N), "s-to-streaming")
	b.ReportMetric(stream.Seconds()/bareStream.Seconds(), "streaming-ratio")
}

// untilFirstWrite makes brief attempts of its own. One that reaches a pod's address too early hangs, for seconds if it may.
func (p *postgres) untilFirstWrite(start func()) time.Duration {
	write := func() error {
		ctx, cancel := context.WithTimeout(p.Context(), 250*time.Millisecond)
		defer cancel()
		conn, err := p.connectToService(ctx)
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, "INSERT INTO ledger VALUES ($1)", p.writer.Reserve(1)[0])
		return errors.Join(err, conn.Close(ctx))
	}
	began := time.Now()
	for start(); write() != nil; time.Sleep(25 * time.Millisecond) {
		if time.Since(began) > p.Patience {
			p.Fatal("no write is acknowledged")
		}
	}
	return time.Since(began)
}

// untilStreaming waits until some member is the primary and both others stream from it.
func (p *postgres) untilStreaming() (primary string) {
	p.AwaitPods(func(pods map[string]*corev1.Pod) (found bool) {
		primary, found = lo.FindKeyBy(pods, func(_ string, pod *corev1.Pod) bool { return pod.Labels["role"] == "master" })
		return found
	})
	p.waitStreaming(primary)
	return primary
}

// forgetAddresses does for a baseline what the operator does before a start. Patroni would otherwise spend two seconds
// on asking the members' old addresses.
func (p *postgres) forgetAddresses() {
	p.Kubectl("annotate", "configmap", workload+"-leader", "failsafe-")
}

func (p *postgres) stopBare(left window) {
	moveWindow(p.Env, left)
	p.AwaitPods(func(pods map[string]*corev1.Pod) bool { return len(pods) == int(left.replicas) })
}

// withoutProbes takes the probes out of the StatefulSet's template, and returns a function that puts them back.
func (p *postgres) withoutProbes() (restore func()) {
	var containers []corev1.Container
	edit := func(change func(*corev1.PodSpec)) {
		var set appsv1.StatefulSet
		p.Must(p.Get(workload, &set))
		before := set.DeepCopy()
		change(&set.Spec.Template.Spec)
		p.Must(p.Client.Patch(p.Context(), &set, client.MergeFrom(before)))
	}
	edit(func(pod *corev1.PodSpec) {
		containers = slices.Clone(pod.Containers)
		pod.Containers[0].ReadinessProbe, pod.Containers[0].StartupProbe = nil, nil
	})
	return func() { edit(func(pod *corev1.PodSpec) { pod.Containers = containers }) }
}
