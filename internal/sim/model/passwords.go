package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ballast-k8s/ballast/ha"
)

// Passwords says how a system keeps its passwords.
type Passwords int

const (
	// AtStart is for members that accept those that they started with.
	AtStart Passwords = iota
	// EachMember is for members that can also be given further ones, which a restart drops, like Redis's.
	EachMember
	// InData is for one password for each role, as a part of the data, like PostgreSQL's. A replica logs in
	// with the one that it started with, but keeps the connection that it has.
	InData
)

// logins are passwords by their key in the Secrets.
type logins map[string]string

// readLogins returns what the Secrets hold now.
func (s *System) readLogins() logins {
	l := logins{"password": string(s.model.secretData(s.namespace, s.credentials)["password"])}
	for _, key := range s.internalKeys {
		l[key] = string(s.model.secretData(s.namespace, s.names.InternalSecret())[key])
	}
	return l
}

// accepted returns the values with which one can log in to a member.
func (s *System) accepted(m *member, key string) []string {
	if s.traits.Passwords == InData && s.stored != nil {
		return []string{s.stored[key]}
	}
	return append([]string{m.startedWith[key]}, m.given[key]...)
}

// admits reports whether a member that connects to the primary now gets in.
func (s *System) admits(m *member) bool {
	return !s.leader.files.expired(s.api.Now) && (s.traits.Passwords == AtStart ||
		!slices.ContainsFunc(s.internalKeys, func(key string) bool { return !slices.Contains(s.accepted(s.leader, key), m.uses[key]) }))
}

// logIn returns a member, if the operator has a password for it.
func (s *System) logIn(name string, rotation map[string]ha.Password) (*member, error) {
	m, err := s.reachMember(name)
	if err != nil {
		return nil, err
	}
	key := "password"
	if s.traits.Passwords == EachMember && len(s.internalKeys) > 0 {
		key = s.internalKeys[0]
	}
	if p, rotates := rotation[key]; rotates && !slices.ContainsFunc(s.accepted(m, key), func(v string) bool { return v == p.Next || v == p.Current || v == p.Previous }) {
		return nil, fmt.Errorf("%s: password authentication failed", name)
	}
	return m, nil
}

// AcceptsPasswords is [ha.Credentials.Accepts] for the model.
func (s *System) AcceptsPasswords(name string, rotation map[string]ha.Password) (bool, error) {
	m, err := s.logIn(name, rotation)
	if err != nil {
		return false, err
	}
	for key := range m.startedWith {
		p, rotates := rotation[key]
		if rotates && (!slices.Contains(s.accepted(m, key), p.Newest()) || s.traits.Passwords == EachMember && m.uses[key] != p.Current) {
			return false, nil
		}
	}
	return true, nil
}

// SetPasswords is [ha.Credentials.Set] for the model.
func (s *System) SetPasswords(name string, rotation map[string]ha.Password) error {
	m, err := s.logIn(name, rotation)
	if err != nil {
		return err
	}
	if s.traits.Passwords == InData && m != s.leader {
		return fmt.Errorf("%s is read-only", name)
	}
	for key := range m.startedWith {
		switch p, rotates := rotation[key]; {
		case !rotates:
		case s.traits.Passwords == InData:
			s.stored[key] = p.Newest()
		default:
			m.given[key], m.uses[key] = append(m.given[key], p.Current, p.Newest()), p.Current
		}
	}
	s.model.cluster.Poke()
	return nil
}

// LockedOut names a password that works, and of whose values none passes a test.
func (s *System) LockedOut(known func(value string) bool) (lost []string) {
	for _, key := range slices.Sorted(maps.Keys(s.stored)) {
		if s.traits.Passwords == InData && !known(s.stored[key]) {
			lost = append(lost, fmt.Sprintf("the %s of %s", key, s.name))
		}
	}
	for _, m := range s.members {
		for _, key := range slices.Sorted(maps.Keys(m.startedWith)) {
			if s.traits.Passwords != InData && !slices.ContainsFunc(s.accepted(m, key), known) {
				lost = append(lost, fmt.Sprintf("the %s of %s", key, m.name))
			}
		}
	}
	return lost
}

// HasOtherPasswords reports whether a member would refuse what the Secrets hold now, or has started with something else.
func (s *System) HasOtherPasswords() bool {
	now := s.readLogins()
	return s.traits.Passwords == InData && s.stored != nil && !maps.Equal(s.stored, now) ||
		slices.ContainsFunc(s.members, func(m *member) bool { return !maps.Equal(m.startedWith, now) })
}
