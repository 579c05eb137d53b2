package minio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"github.com/ballast-k8s/ballast/ha"
)

const (
	// rememberedPods limits how many pods' credentials a prober holds.
	rememberedPods = 1 << 14
	// formatTime is how long after its start a member may have an empty drive that it has not begun to
	// heal. MinIO looks for one every ten seconds.
	formatTime = 30 * time.Second
	// connectTime is how often a member tries again the drives that were away when it started. Until then
	// it writes past them, and may answer NoSuchKey for an object that exists. No API shows that: each
	// lists a drive as the drive's own member sees it.
	connectTime = 15 * time.Second
)

// prober asks members about their drives.
//
// It uses the admin API, because the health endpoints miss an empty drive. They count a drive as healing
// only once it has been formatted, ten seconds after its member is ready, and a member never counts its own.
type prober struct {
	// roots holds the root credentials by pod UID. A pod keeps those that it started with, and reading a
	// user's Secret for each probe would cost a request to the API server.
	roots *lru.Cache
}

func newProber() prober { return prober{lru.New(rememberedPods)} }

// probe reports the member's own drive, and in Followers, the others as this member sees them.
func (p prober) probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	pod, err := c.Pod(member)
	if err != nil {
		return ha.Report{}, err
	}
	s := server{c, pod}
	a, err := s.get(ctx, readQuorumPath, nil)
	switch {
	case err != nil:
		return ha.Report{}, err
	case a.status == http.StatusServiceUnavailable:
		return ha.Report{Serving: ha.No}, nil
	case a.status != http.StatusOK:
		return ha.Report{}, s.unexpected(readQuorumPath, a)
	}

	root, err := p.root(ctx, c, s.pod)
	if err != nil {
		return probeAnonymously(ctx, s, err)
	}
	drives, err := s.drives(ctx, root)
	if _, rotating := c.Rotation["password"]; rotating && errors.Is(err, errRefused) {
		drives, err = p.drivesInRotation(ctx, s, root)
	}
	switch {
	case errors.Is(err, errRefused) && c.Site.Component.OwnTemplate:
		return probeAnonymously(ctx, s, err)
	case errors.Is(err, errRefused):
		return probeAnonymously(ctx, s, fmt.Errorf("%w in the Secret %s", err, c.Site.CredentialsSecret()))
	case err != nil:
		return ha.Report{}, err
	}
	r, err := reportOf(member, drives)
	if len(r.Followers) > 0 && s.readyFor(a) < connectTime {
		r.Err = member + " has just started, and MinIO does not show whether all members have connected to each other's drives"
	}
	return r, err
}

// drivesInRotation finds out which of the passwords a member has started with.
func (p prober) drivesInRotation(ctx context.Context, s server, root credentials.Credentials) (drives []drive, err error) {
	passwords, err := s.conn.Passwords(ctx, s.conn.Site.CredentialsSecret(), "password")
	for _, root.SecretAccessKey = range passwords {
		if drives, err = s.drives(ctx, root); !errors.Is(err, errRefused) {
			p.roots.Add(s.pod.UID, root)
			break
		}
	}
	return drives, err
}

func (p prober) root(ctx context.Context, c ha.Conn, pod *corev1.Pod) (credentials.Credentials, error) {
	if root, found := p.roots.Get(pod.UID); found {
		return root.(credentials.Credentials), nil
	}
	read := func(variable, key string) (string, error) {
		if c.Site.Component.OwnTemplate {
			return c.Variable(ctx, pod, variable)
		}
		return c.Secret(ctx, c.Site.CredentialsSecret(), key)
	}
	user, err := read(userVariable, "username")
	if err != nil {
		return credentials.Credentials{}, err
	}
	password, err := read(passwordVariable, "password")
	if err != nil {
		return credentials.Credentials{}, err
	}
	root := credentials.Credentials{AccessKeyID: user, SecretAccessKey: password}
	p.roots.Add(pod.UID, root)
	return root, nil
}

func reportOf(member string, drives []drive) (ha.Report, error) {
	r := ha.Report{Serving: ha.Yes, Followers: map[string]ha.Report{}}
	listed := false
	for _, d := range drives {
		// Only a much slower call tells the deployment's ID. Its first drive's UUID lasts just as long.
		if d.online() && d.Pool == 0 && d.Set == 0 && d.Index == 0 {
			r.DataID = d.UUID
		}
		owner := cmp.Or(d.member(), member)
		if owner != member {
			r.Followers[owner] = ha.Report{Serving: ha.FactOf(d.online()), Copying: d.healing()}
			continue
		}
		listed, r.Copying = true, r.Copying || !d.online() || d.healing()
	}
	if !listed {
		return ha.Report{}, fmt.Errorf("%s lists no drive of its own", member)
	}
	if !r.Copying {
		r.HasData = ha.Yes
	}
	return r, nil
}

// probeAnonymously is for a MinIO whose admin API is closed to the operator, as when root access is
// turned off. It cannot tell whose drive is healing, so it fails unless none can be.
//
// The status is not used. It is always 412 where no member can be spared, as with one or two.
func probeAnonymously(ctx context.Context, s server, why error) (ha.Report, error) {
	a, err := s.get(ctx, maintenancePath, nil)
	if err != nil {
		return ha.Report{}, err
	}
	switch {
	case a.status != http.StatusOK && a.status != http.StatusPreconditionFailed:
		return ha.Report{}, s.unexpected(maintenancePath, a)
	case a.header.Get(healingHeader) != "":
		return ha.Report{}, fmt.Errorf("%s says that a drive is healing, and cannot be asked which: %w", s.pod.Name, why)
	case s.readyFor(a) < formatTime:
		return ha.Report{}, fmt.Errorf("%s has just started, and cannot be asked whether its drive is empty: %w", s.pod.Name, why)
	}
	return ha.Report{}, nil
}

// readyFor returns how long before an answer the pod's readiness last changed. The member's clock is its
// node's, which also dates the pod's conditions. An answer without a date counts as too early.
func (s server) readyFor(a answer) time.Duration {
	now, _ := http.ParseTime(a.header.Get("Date"))
	for _, c := range s.pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return now.Sub(c.LastTransitionTime.Time)
		}
	}
	return now.Sub(s.pod.CreationTimestamp.Time)
}
