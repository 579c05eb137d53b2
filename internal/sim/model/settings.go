package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// settings are the parameters that the model acts on. They are recognized by the last part of their
// names, which are Patroni's and PostgreSQL's.
type settings struct {
	synchronous bool
	startup
}

// startup are the settings that a member reads only when it starts.
type startup struct {
	buffers string
	// connections cannot be lower on a replica than on the running primary.
	connections int
}

func settingsOf(parameters topology.Parameters) (s settings) {
	for key, value := range parameters {
		switch key[strings.LastIndexByte(key, '.')+1:] {
		case "synchronous_mode":
			s.synchronous = value == "true" || value == "on"
		case "shared_buffers":
			s.buffers = value
		case "max_connections":
			s.connections, _ = strconv.Atoi(value)
		}
	}
	return s
}

// String is empty for the defaults.
func (s settings) String() string {
	if s == (settings{}) {
		return ""
	}
	return fmt.Sprintf("%t,%d,%s", s.synchronous, s.connections, s.buffers)
}

func parseSettings(text string) (s settings) {
	if fields := strings.SplitN(text, ",", 3); len(fields) == 3 {
		s.synchronous, s.buffers = fields[0] == "true", fields[2]
		s.connections, _ = strconv.Atoi(fields[1])
	}
	return s
}

// configure applies the settings to a starting member, as far as the running primary's allow.
func (s *System) configure(m *member) {
	m.startup = s.load().settings.startup
	if s.leader != nil && s.leader != m {
		m.startup.connections = max(m.startup.connections, s.leader.startup.connections)
	}
}

// Restart applies the settings to a member inside its pod. The primary does not change.
func (s *System) Restart(name string) error {
	m, err := s.reachMember(name)
	if err != nil {
		return err
	}
	s.configure(m)
	s.model.cluster.Poke()
	return nil
}

// Inspect returns what a running member has made of the parameters, or nil if its engine does not say.
func (s *System) Inspect(name string, parameters topology.Parameters) *ha.Inspection {
	m, shared := s.member(name), s.load()
	if !s.confirms || m == nil {
		return nil
	}
	pending := shared.settings != settingsOf(parameters) || s.statusOf(m, shared).pending != m.published.pending
	return &ha.Inspection{Parameters: parameters, Pending: pending, Archive: s.archiveOf(m)}
}

// Applied reports whether every running member has the parameters in effect. A system whose engine has no state
// objects has no way to be given any.
func (s *System) Applied(parameters topology.Parameters) bool {
	want := settingsOf(parameters)
	return !s.CanPause() || s.load().settings == want && !slices.ContainsFunc(s.members, func(m *member) bool { return m.startup != want.startup })
}
