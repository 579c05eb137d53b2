package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// This file holds what tests do to Patroni and PostgreSQL behind the operator's back.

// direct ignores proxy variables: it only ever talks to pods and to the test's operators.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

var engine = patroni.Engine(patroni.Options{})

// conn lets a test call the engine's own I/O functions.
func (p *postgres) conn() ha.Conn {
	p.Helper()
	c := ha.Conn{
		Site: ha.Site{Namespace: p.Namespace, Cluster: p.Name, Component: p.Spec.Components[0]},
		Dial: new(net.Dialer).DialContext,
		Secret: func(_ context.Context, name, key string) (string, error) {
			var secret corev1.Secret
			err := p.Get(name, &secret)
			return string(secret.Data[key]), err
		},
	}
	for _, pod := range p.Pods() {
		c.Pods = append(c.Pods, &pod)
	}
	return c
}

// postAnonymously makes a request without credentials to a member's REST API, and returns the status code.
func (p *postgres) postAnonymously(pod, path string) int {
	p.Helper()
	response, err := direct.Post("http://"+net.JoinHostPort(p.pod(pod).Status.PodIP, "8008")+path, "", nil)
	p.Must(err)
	p.Must(response.Body.Close())
	return response.StatusCode
}

// switchOver has Patroni move the lead, and waits until all others follow.
func (p *postgres) switchOver(from, to string) {
	p.Helper()
	if from == to {
		return
	}
	p.Step("switch over from %s to %s", from, to)
	p.Eventually(to+" to lead", func() error {
		ctx, cancel := context.WithTimeout(p.Context(), 40*time.Second)
		defer cancel()
		// A repeat is harmless.
		err := engine.Switchover(ctx, p.conn(), plan.Call{Member: from, Successor: to})
		return errors.Join(err, p.leads(to))
	})
	p.waitStreaming(to)
	p.writer.WaitProgress()
}

// movePrimary is switchOver, for when the operator runs and should notice.
func (p *postgres) movePrimary(to string) {
	p.Helper()
	p.switchOver(p.primary(), to)
	p.wantPrimary(to)
}

// isolate cuts the replicas off and then writes 500 rows, about 1 MB, that only the primary has.
// From here on, leading with any other member loses acknowledged rows. Patroni and the pods' readiness notice nothing.
// It returns how many acknowledged rows the replicas are sure to have.
func (p *postgres) isolate(primary string) (replicated int) {
	p.Helper()
	p.Step("cut the replicas off from %s", primary)
	replicated = p.waitReplicated(primary)
	// Patroni's own replication connection, with which it reads its timeline, needs no password.
	p.exec(primary, "ALTER ROLE replicator PASSWORD NULL")
	p.Eventually("replication to end", func() error {
		return p.holds(primary, "SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_replication")
	})
	batch := p.writer.Reserve(500)
	p.exec(primary, "INSERT INTO ledger SELECT unnest($1::int[]), repeat('x', 1900)", batch)
	p.writer.Acknowledge(batch...)
	return replicated
}

// waitReplicated waits until both replicas have the rows acknowledged so far, and returns their number.
func (p *postgres) waitReplicated(primary string) int {
	p.Helper()
	rows := p.writer.Acknowledged()
	for _, replica := range []string{after(primary), after(after(primary))} {
		p.Eventually(replica+" to catch up", func() error { return p.hasRows(replica, rows) })
	}
	return len(rows)
}

func (p *postgres) hasRows(pod string, rows []int) error {
	missing, err := query[int](p, pod, "SELECT unnest($1::int[]) EXCEPT SELECT n FROM ledger", rows)
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("%s lacks %d of %d rows", pod, len(missing), len(rows))
	}
	return err
}

// waitSynchronous waits until commits wait for a standby that Patroni has on record, and returns it.
func (p *postgres) waitSynchronous(primary string) (standby string) {
	p.Helper()
	p.Eventually("a synchronous standby", func() error {
		var sync corev1.ConfigMap
		if err := p.Get(workload+"-sync", &sync); err != nil {
			return err
		}
		standby = sync.Annotations["sync_standby"]
		return p.holds(primary, "SELECT count(*) = 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND application_name = $1", standby)
	})
	return standby
}

// timeline counts promotions: each one begins the next.
func (p *postgres) timeline(primary string) int {
	p.Helper()
	timelines, err := query[int](p, primary, "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int")
	p.Must(err)
	return timelines[0]
}

// burnWAL has the primary go through a number of 16 MB segments, and recycle all that it need not keep.
func (p *postgres) burnWAL(primary string, segments int) {
	p.Helper()
	for range segments {
		p.exec(primary, "SELECT pg_logical_emit_message(false, 'filler', '')::text")
		p.exec(primary, "SELECT pg_switch_wal()::text")
		p.exec(primary, "CHECKPOINT")
	}
}

// reconnect undoes isolate, as soon as the given member leads.
func (p *postgres) reconnect(primary string) {
	p.Helper()
	p.Eventually(primary+" to lead", func() error { return p.leads(primary) })
	var internal corev1.Secret
	p.Must(p.Get(workload+"-internal", &internal))
	p.exec(primary, fmt.Sprintf("ALTER ROLE replicator PASSWORD $p$%s$p$", internal.Data["replication-password"]))
}

// state returns one of Patroni's ConfigMaps, such as "leader" or "config".
func (p *postgres) state(name string) *corev1.ConfigMap {
	p.Helper()
	var state corev1.ConfigMap
	p.Must(p.Get(workload+"-"+name, &state))
	return &state
}

// systemID tells one database from another that was initialized in its place.
func (p *postgres) systemID(pod string) string {
	p.Helper()
	ids, err := query[string](p, pod, "SELECT system_identifier::text FROM pg_control_system()")
	p.Must(err)
	return ids[0]
}

// wipe empties a stopped member's volume and leaves its claim, as when a node comes back with a new disk.
func (p *postgres) wipe(pod string, owner *corev1.PodSecurityContext) {
	p.Helper()
	p.onVolume(pod, owner, "find . -mindepth 1 -not -name lost+found -delete")
}

// onVolume runs a script in the root of a stopped member's volume.
func (p *postgres) onVolume(pod string, owner *corev1.PodSecurityContext, script string) {
	p.Helper()
	p.Step("on the volume of %s: %s", pod, script)
	p.Run(corev1.PodSpec{
		SecurityContext: owner,
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + pod},
		}}},
		Containers: []corev1.Container{{
			Name: "volume", Image: p.Spec.Components[0].Image, WorkingDir: "/volume",
			Command:      []string{"sh", "-c", script},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/volume"}},
		}},
	})
}

// faults is the ConfigMap through which crash picks its victim.
const faults = "faults"

// crashable adds an init container that fails in the pod that crash names.
func crashable(s *topology.Spec) {
	s.Components[0].Template = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec": {"initContainers": [{
		"name": "fault", "image": %q, "command": ["sh", "-c", "test \"$VICTIM\" != \"$POD\""],
		"env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
		"envFrom": [{"configMapRef": {"name": %q, "optional": true}}],
		"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}
	}]}}`, s.Components[0].Image, faults)}
}

// crash makes a member of a crashable cluster crash-loop from its next start on, until mend is called.
func (p *postgres) crash(pod string) (mend func()) {
	p.Helper()
	p.Kubectl("create", "configmap", faults, "--from-literal=VICTIM="+pod)
	return func() { p.Kubectl("delete", "configmap", faults) }
}
