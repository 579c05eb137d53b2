package snapshot

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
)

// A forecast plays the rules forward with every step succeeding. The methods here return the
// component as such a step would leave it. No plan is made from what they return.

// AssumeNoLock returns the component with a primary that needs no leader lock, as a future one has none yet.
func (c Component) AssumeNoLock() Component {
	c = c.fork()
	c.group.group.Lock = nil
	return c
}

// AssumeRestarted returns the component with a member that is no longer outdated.
func (c Component) AssumeRestarted(member string) Component {
	c = c.fork()
	c.assumedCurrent = append(slices.Clone(c.assumedCurrent), member)
	return c
}

// AssumeSwitchover returns the component after a switchover. With no successor, it has no primary.
func (c Component) AssumeSwitchover(move ha.Move) Component {
	c = c.fork()
	c.group = c.group.with(lo.Map(c.group.members, func(m Member, _ int) Member {
		m.Role = lo.Ternary(m.Name == move.To, ha.Primary, ha.Replica)
		if m.Name == move.From {
			m.Following = ha.Yes
		}
		m.member.Report.Role, m.member.Report.Following = m.Role, m.Following
		return m
	}))
	return c
}

// AssumeSize returns the component after scaling. Its new members are ready, and replicate.
func (c Component) AssumeSize(size int32) Component {
	members := c.group.Where(func(m Member) bool { return m.Ordinal < min(c.Size(), size) })
	for ordinal := c.Size(); ordinal < size; ordinal++ {
		name := c.binding.Member(ordinal)
		members = append(members, memberOf(ha.Member{Name: name, Ordinal: ordinal, Ready: true, Report: ha.Report{Role: ha.Replica, Following: ha.Yes}}))
		c = c.AssumeRestarted(name)
	}
	c = c.fork()
	c.group, c.entry.Memo.Members = c.group.with(members), size
	return c
}
