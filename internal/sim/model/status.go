package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// statusKey is the pod annotation in which a member publishes its status. Like its role label,
// it stays when the member dies.
const statusKey = prefix + "status"

// status is what a member reports about itself.
type status struct {
	role      ha.Role
	empty     bool
	following bool
	copying   bool
	// unpromotable is set for a replica that would not promote itself.
	unpromotable bool
	// disconnected is set for a replica that receives nothing, and cannot tell whether that will
	// last.
	disconnected bool
	pending      bool
	timeline     int64
	lag          int64
	// serving is the answer to the readiness probe.
	serving bool
}

func (st status) String() string {
	text := fmt.Sprintf("role=%s timeline=%d lag=%d", st.role, st.timeline, st.lag)
	for _, flag := range []struct {
		set  bool
		name string
	}{
		{st.empty, "blank"}, {st.following, "following"}, {st.copying, "copying"}, {st.unpromotable, "unfit"},
		{st.disconnected, "adrift"}, {st.pending, "pending-restart"}, {st.serving, "serving"},
	} {
		if flag.set {
			text += " " + flag.name
		}
	}
	return text
}

func parseStatus(text string) (st status) {
	for field := range strings.FieldsSeq(text) {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "role":
			st.role = ha.Role(value)
		case "timeline":
			st.timeline, _ = strconv.ParseInt(value, 10, 64)
		case "lag":
			st.lag, _ = strconv.ParseInt(value, 10, 64)
		case "blank":
			st.empty = true
		case "following":
			st.following = true
		case "copying":
			st.copying = true
		case "unfit":
			st.unpromotable = true
		case "adrift":
			st.disconnected = true
		case "pending-restart":
			st.pending = true
		case "serving":
			st.serving = true
		}
	}
	return st
}

func (st status) report() ha.Report {
	r := ha.Report{Role: st.role, HasData: ha.FactOf(!st.empty), CanLead: ha.FactOf(!st.empty && !st.unpromotable), Epoch: st.timeline, NeedsRestart: st.pending}
	r.Copying = st.copying
	if st.role == ha.Replica && !st.disconnected {
		r.Following = ha.FactOf(st.following)
		if st.following || st.lag > 0 {
			r.Lag = &st.lag
		}
	}
	return r
}

func (s *System) statusOf(m *member, shared state) status {
	pending := m.startup != shared.settings.startup
	switch {
	case m == s.leader:
		return status{role: ha.Primary, timeline: m.disk.timeline, pending: pending, serving: true}
	case m.disk.id == "":
		return status{empty: true}
	case !shared.owns(m) || m.dormant:
		return status{unpromotable: true, timeline: m.disk.timeline}
	}
	connected := m.following || s.connected(m)
	st := status{role: ha.Replica, timeline: m.disk.timeline, disconnected: m.disk.stranded, pending: pending, serving: connected}
	switch {
	case s.leader == nil || st.disconnected:
	case s.traits.Probed:
		st.following = connected
		if s.Ordered() && !m.disk.partial {
			st.lag = max(0, shared.position-m.disk.position)
		}
	default:
		st.following, st.copying, st.lag = m.following || m.disk.partial, m.disk.partial, max(0, s.leader.disk.position-m.disk.position)
	}
	if s.Ordered() {
		// Ready does not mean replicating: a replica answers reads with or without a primary.
		st.serving, st.unpromotable = !s.lags(m), !s.mayPromote(shared, m)
	}
	return st
}

func (s *System) publish() {
	shared := s.load()
	for _, m := range s.members {
		if st := s.statusOf(m, shared); st != m.published || m.encoded == "" {
			m.published, m.encoded = st, st.String()
		}
		if s.traits.ProbeOnly {
			continue
		}
		var role string
		switch m.published.role {
		case ha.Primary:
			role = s.roles.Primary
		case ha.Replica:
			role = s.roles.Replica
		}
		pod := s.podOf(m)
		if pod == nil || pod.Annotations[statusKey] == m.encoded && (s.roles.Key == "" || pod.Labels[s.roles.Key] == role) {
			continue
		}
		apiserver.Edit(s.api, apiserver.Pods, pod, func(p *corev1.Pod) {
			p.Annotations = overlay(p.Annotations, map[string]string{statusKey: m.encoded})
			if s.roles.Key != "" {
				p.Labels = overlay(p.Labels, map[string]string{s.roles.Key: role})
			}
		})
	}
	if s.ownEndpoints && s.leader != nil {
		s.route(s.podOf(s.leader))
	}
	s.translate()
}

// podOf returns nil once the member's pod has been deleted by force.
func (s *System) podOf(m *member) *corev1.Pod {
	if pod := s.pod(m.name); pod != nil && pod.UID == m.uid {
		return pod
	}
	return nil
}

func (s *System) pod(name string) *corev1.Pod {
	return apiserver.Lookup[*corev1.Pod](s.api, apiserver.Pods, s.namespace, name)
}

// route points the main Service's Endpoints at the leader.
//
//nolint:staticcheck // engines that do this have no EndpointSlice mode
func (s *System) route(leader *corev1.Pod) {
	endpoints := apiserver.Lookup[*corev1.Endpoints](s.api, apiserver.Endpoints, s.namespace, s.name)
	if endpoints == nil || leader == nil {
		return
	}
	addresses := []corev1.EndpointAddress{{IP: leader.Status.PodIP, Hostname: leader.Name}}
	if len(endpoints.Subsets) != 1 || !slices.Equal(endpoints.Subsets[0].Addresses, addresses) {
		apiserver.Edit(s.api, apiserver.Endpoints, endpoints, func(e *corev1.Endpoints) {
			e.Subsets = []corev1.EndpointSubset{{Addresses: addresses}}
		})
	}
}
