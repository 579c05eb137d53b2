package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// The credentials and the parameter hold what a shell, the kubelet or Redis's parser could take for syntax.
func TestLabSentinelStopsAndStarts(t *testing.T) {
	t.Parallel()
	const odd = `a "b" \n $(BALLAST_POD) $$ #'`
	e := harness.New(t)
	e.Must(e.Client.Create(e.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "mine"}, StringData: map[string]string{"username": `"shop$HOME`, "password": odd + "\n"},
	}))
	s := applySentinelCache(e, parameter("redis.syslog-ident", odd), parameter("redis.save", "3600 1"),
		func(spec *topology.Spec) { spec.Components[0].CredentialsSecret = "mine" })
	for name, want := range map[string]string{"syslog-ident": odd, "save": "3600 1"} {
		if got := s.admin(cache0, cacheServer, "CONFIG", "GET", name); !slices.Equal(got, []string{name, want}) {
			t.Errorf("Redis has %q", got)
		}
	}
	for port, command := range map[string]string{cacheServer: "CONFIG GET masterauth", cacheSentinel: "SENTINEL FLUSHCONFIG"} {
		if err := s.answers(cache0, port, command); err == nil || !strings.HasPrefix(err.Error(), "NOPERM") {
			t.Errorf("a client's %s: %v", command, err)
		}
	}

	// A script's writes are stored as a transaction, which Redis replays with the default user's permissions.
	s.Must(s.answers(cache0, cacheServer, "EVAL redis.call('set','a','1');redis.call('set','b','2') 0"))
	s.switchOver(cache2)
	s.stopAndStart(cache2, s.Follow())
	s.Must(s.answers(cache2, cacheServer, "MGET a b", "1", "2"))

	s.Delete(metav1.DeletePropagationBackground)
	s.WaitDeleted()
	e.WaitOnly("Secret/mine")
}

func TestLabSentinelHasTwoPrimariesForAMoment(t *testing.T) {
	s := newSentinelCache(t)
	s.waitSentinelsAreWhole()

	s.Step("a replica is promoted by hand, and Sentinel undoes that")
	s.admin(cache1, cacheServer, "REPLICAOF", "NO", "ONE")
	s.wantPrimary(cache0)

	s.Step("Sentinel promotes a replica, and demotes the old primary only later")
	before := len(s.writer.Acknowledged())
	s.Eventually("Sentinel to begin", func() error {
		_, err := s.sendTo(cache0, cacheSentinel, true, "SENTINEL", "FAILOVER", "cache-redis")
		return err
	})
	primary := s.waitPrimaryOtherThan(cache0)
	s.writer.Forgive(s.writer.Acknowledged()[before:]...) // such a failover pauses no writes
	s.wantPrimary(primary)
	for range 20 {
		conn, err := s.connectToService(t.Context())
		s.Must(err)
		_, err = conn.do(t.Context(), "SET", "a", "1")
		s.Must(errors.Join(err, conn.Close()))
	}
}

func TestLabSentinelFailsOverWhileTheOperatorIsDown(t *testing.T) {
	s := newSentinelCache(t)
	primary := s.failOverUnseen()
	history := s.Follow()
	s.SetStopped(true)
	s.operator.Start()
	s.stopAndStart(primary, history)
}

func TestLabSentinelAsksAfterAStopThatCouldNotConfirmThePrimary(t *testing.T) {
	s := newSentinelCache(t)
	primary := s.failOverUnseen()
	s.Step("the operator gets a password that the running members do not know")
	s.Kubectl("patch", "secret", "cache-redis-internal", "--patch", `{"stringData": {"admin-password": "another"}}`)
	s.SetStopped(true)
	s.operator.Start()
	s.Wait("Stopped", "")

	s.SetStopped(false)
	waitBlockedOn(s.Cluster, "PrimaryUnknown", "start-from=MEMBER@")
	s.Must(s.HasPods())
	s.Annotate(topology.StartFromAnnotation, primary+"@"+s.Component("redis").Identity)
	s.wantPrimary(primary)
}

func TestLabSentinelRollsOut(t *testing.T) {
	s := newSentinelCache(t)
	history := s.Follow()
	s.edit("parameters", `{"redis.appendfsync": "always"}`)
	s.Wait("Ready", "")
	s.wantPrimary(s.waitPrimaryOtherThan(cache0))
	changes := history.End()
	for _, replica := range []string{cache1, cache2} {
		wantBefore(s.Cluster, changes, replica, harness.Ready, cache0, harness.Terminating)
	}
	for _, member := range s.members() {
		if got := s.admin(member, cacheServer, "CONFIG", "GET", "appendfsync"); got[1] != "always" {
			t.Errorf("%s has %q", member, got)
		}
	}
	s.waitSentinelsAreWhole()
}

func TestLabSentinelSwitchesOverPastAStalledReplica(t *testing.T) {
	s := newSentinelCache(t)
	s.stall(cache1)
	s.writer.WaitProgress()

	s.Step("the stalled replica is named, and the primary stays until it has caught up")
	s.Annotate(topology.SwitchoverAnnotation, cache1)
	s.Consistently("member 0 to stay the primary", 10*time.Second, func() error { return s.answers(cache0, cacheServer, "ROLE", "master") })
	s.Annotate(topology.SwitchoverAnnotation, "")

	pause := s.writer.LongestPause(func() {
		s.Annotate(topology.SwitchoverAnnotation, cache2)
		s.Eventually("member 2 to be the primary", func() error { return s.answers(cache2, cacheServer, "ROLE", "master") })
	})
	s.Step("writes paused for %v", pause)
	s.resume(cache1)
	s.wantPrimary(cache2)

	// Sentinel replaces a primary that has been a replica for 25 seconds, and demotes an unknown one after 8.
	s.Consistently("Sentinel to leave it so", 35*time.Second, func() error { return s.answers(cache2, cacheServer, "ROLE", "master") })
	for _, to := range []string{cache1, cache0} {
		s.Step("writes paused for %v", s.writer.LongestPause(func() { s.switchOver(to) }))
	}
}

// This is what an operator leaves behind if it dies between its two steps.
func TestLabSentinelLearnsOfASwitchoverThatNobodyAnnounced(t *testing.T) {
	s := newSentinelCache(t)
	s.operator.Kill()
	s.admin(cache0, cacheServer, "FAILOVER", "TO", s.host(cache2), cacheServer)
	s.Eventually("everybody to follow member 2", func() error { return s.ledBy(cache2) })
	if log := s.Kubectl("logs", cache2, "-c", "redis-sentinel"); !strings.Contains(log, "has switched over to this member") {
		t.Errorf("Sentinel failed over by itself:\n%s", log)
	}
	s.operator.Start()
	s.wantPrimary(cache2)
}

func TestLabSentinelScales(t *testing.T) {
	s := newSentinelCache(t)
	scale := func(size int) {
		s.size = size
		s.edit("replicas", fmt.Sprint(size))
		s.Wait("Ready", "")
	}
	history := s.Follow()
	scale(5)
	s.wantPrimary(cache0)
	s.waitSentinelsAreWhole()
	s.switchOver("cache-redis-4")

	scale(3)
	primary := s.waitPrimaryOtherThan("cache-redis-4")
	s.wantPrimary(primary)
	s.waitSentinelsAreWhole()
	if changes := history.End(); slices.ContainsFunc(changes, func(c harness.Change) bool { return ordinalOf(c.Pod) < 3 }) {
		t.Errorf("a member that stays was restarted: %v", changes)
	}

	s.Step("the Sentinels that are left can fail over")
	s.operator.Kill()
	s.replacePod(primary)
	primary = s.waitPrimaryOtherThan(primary)
	s.operator.Start()
	s.wantPrimary(primary)
}

func TestLabSentinelRunsAlone(t *testing.T) {
	s := newSentinelCache(t, replicas(1))
	s.replacePod(cache0)
	s.wantPrimary(cache0)
	s.size = 2
	s.edit("replicas", "2")
	s.wantPrimary(cache0)
	s.switchOver(cache1)
}

func TestLabSentinelRebuildsAReplica(t *testing.T) {
	s := newSentinelCache(t)
	var old, pvc corev1.PersistentVolumeClaim
	s.Must(s.Get("data-"+cache1, &old))
	s.Annotate(topology.RebuildAnnotation, cache1+"@"+s.Component("redis").Identity)
	s.Eventually("a new PVC", func() error {
		if err := s.Get(old.Name, &pvc); err != nil || pvc.UID != old.UID {
			return err
		}
		return errors.New("the old one is there")
	})
	s.wantPrimary(cache0)
	s.waitSentinelsAreWhole()
	s.switchOver(cache1)
}

// With two members, the failover needs the vote of the Sentinel in the new, empty pod.
func TestLabSentinelReplacesAPrimaryThatComesBackEmpty(t *testing.T) {
	s := newSentinelCache(t, replicas(2))
	s.waitSentinelsAreWhole()
	s.operator.Kill()
	s.Kubectl("delete", "--wait=false", "persistentvolumeclaim/data-"+cache0, "pod/"+cache0)
	s.waitPrimaryOtherThan(cache0)
	s.operator.Start()
	s.wantPrimary(cache1)
}

func TestLabSentinelStartsNoEmptyPrimary(t *testing.T) {
	s := newSentinelCache(t, replicas(2))
	replicated := len(s.writer.Acknowledged())
	s.writer.WaitProgress()
	s.SetStopped(true)
	s.Wait("Stopped", "")
	s.Run(corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(999)), FSGroup: new(int64(999))},
		Containers: []corev1.Container{{
			Name: "wipe", Image: s.Spec.Components[0].Image, Command: []string{"rm", "-r", "/data/appendonlydir"},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
		}},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + cache0},
		}}},
	})
	s.SetStopped(false)
	waitBlockedOn(s.Cluster, "PrimaryVolumeMissing", cache0, "is empty")
	s.Must(s.HasPods(cache0))

	s.writer.Rewind(replicated) // later rows may have come after the replica had stopped
	s.Annotate(topology.StartFromAnnotation, cache1+"@"+s.Component("redis").Identity)
	s.wantPrimary(cache1)
}
