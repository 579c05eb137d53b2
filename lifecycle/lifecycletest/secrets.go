package lifecycletest

import (
	"context"
	"crypto/x509"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
	"github.com/ballast-k8s/ballast/plan"
)

func passwordsOf(engine ha.Engine) model.Passwords {
	switch c := lo.FromPtr(engine.Credentials); {
	case c.Replicated:
		return model.InData
	case c.Set != nil:
		return model.EachMember
	default:
		return model.AtStart
	}
}

// simulateTLS returns a copy whose I/O functions reach the model.
func (e *Env) simulateTLS(given *ha.TLS) *ha.TLS {
	if given == nil {
		return nil
	}
	out := *given
	if given.Reload != nil {
		out.Reload = func(_ context.Context, c ha.Conn, call plan.Call) error {
			return e.call("reload", c.Site, call.Member, func(s *model.System) error { return s.Reload(call.Member) })
		}
	}
	if given.Served != nil {
		out.Served = func(_ context.Context, c ha.Conn, member string) (served []*x509.Certificate, err error) {
			err = e.withSystem(c.Site.Namespace, c.Site.Names().Workload(), func(s *model.System) error {
				if given.Reload == nil { // it watches its files
					_ = s.Reload(member) // Served fails alike
				}
				served, err = s.Served(member)
				return err
			})
			return served, err
		}
	}
	return &out
}

// simulateCredentials returns a copy whose I/O functions reach the model.
func (e *Env) simulateCredentials(given *ha.Credentials) *ha.Credentials {
	if given == nil || given.Set == nil {
		return given
	}
	out := *given
	out.Set = func(_ context.Context, c ha.Conn, call plan.Call) error {
		return e.call("rotate", c.Site, call.Member, func(s *model.System) error { return s.SetPasswords(call.Member, c.Rotation) })
	}
	out.Accepts = func(_ context.Context, c ha.Conn, member string) (accepts bool, err error) {
		err = e.withSystem(c.Site.Namespace, c.Site.Names().Workload(), func(s *model.System) error {
			accepts, err = s.AcceptsPasswords(member, c.Rotation)
			return err
		})
		return accepts, err
	}
	return &out
}

// checkPasswords fails if the operator's edit of a Secret has removed the last copy of a password that works.
func (e *Env) checkPasswords(event apiserver.Event) {
	old, isSecret := event.Old.(*corev1.Secret)
	if !isSecret || event.New == nil {
		return
	}
	holds := func(secret *corev1.Secret, value string) bool {
		return secret.Namespace == old.Namespace && slices.ContainsFunc(lo.Values(secret.Data), func(v []byte) bool { return string(v) == value })
	}
	e.locked(func() {
		kept := func(value string) bool {
			return slices.ContainsFunc(e.api.List(apiserver.Secrets), func(o client.Object) bool { return holds(o.(*corev1.Secret), value) })
		}
		for _, s := range e.model.Systems() {
			before := s.LockedOut(func(value string) bool { return kept(value) || holds(old, value) })
			if lost := lo.Without(s.LockedOut(kept), before...); len(lost) > 0 {
				e.violate(lostPassword, "after a write of Secret/%s, no Secret holds %s", old.Name, lost[0])
			}
		}
	})
}
