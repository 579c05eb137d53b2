package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rememberedRequests bounds the record. A request that is still on the owner is never forgotten.
const rememberedRequests = 32

// request is a kind of annotation that people put on the owner.
type request struct {
	key string
	// form is how the value is written, for error messages.
	form string
	// accept writes the request into the facts, or says why not. The rules do the rest.
	accept func(c *component, member string) error
}

func requests() []request {
	return []request{
		{topology.ReinitializeAnnotation, "IDENTITY", (*component).reinitialize},
		{topology.StartFromAnnotation, "MEMBER@IDENTITY", (*component).startFrom},
	}
}

// answerRequests gives each new request its one answer.
func (v *view) answerRequests() {
	var present []string
	for _, r := range requests() {
		value, asked := v.Owner.Annotations[r.key]
		if !asked {
			continue
		}
		digest := objects.Digest(r.key, value)
		present = append(present, digest)
		answer, answered := lo.Find(v.was.Requests, func(a record.Request) bool { return a.Digest == digest })
		if !answered {
			answer = v.answer(r, value, digest)
		}
		if answer.Refusal != "" {
			v.refusals = append(v.refusals, plan.Wait{
				Reason: plan.RequestRefused, Target: v.ownerRef(),
				Message: fmt.Sprintf("%s=%.100q was not carried out: %s", r.key, value, answer.Refusal),
				Remedy:  "Remove it with " + v.annotate(r.key+"-") + `. To ask again, add "#" and any new text to the value.`,
			})
		}
	}
	excess := len(v.next.Requests) - rememberedRequests
	v.next.Requests = lo.Filter(v.next.Requests, func(a record.Request, i int) bool { return i >= excess || slices.Contains(present, a.Digest) })
}

func (v *view) answer(r request, value, digest string) record.Request {
	subject, _, _ := strings.Cut(strings.TrimSpace(value), "#")
	c, member, err := v.addressee(r, subject)
	if err != nil { // it is not recorded, as it names nothing that could change
		return record.Request{Refusal: err.Error()}
	}
	answer := record.Request{Digest: digest}
	if err := r.accept(c, member); err != nil {
		answer.Refusal = err.Error()
	}
	v.verify()
	v.next.Requests = append(slices.Clone(v.next.Requests), answer)
	return answer
}

// addressee finds the component, and the member, that a request is for.
func (v *view) addressee(r request, subject string) (*component, string, error) {
	member, identity := "", subject
	if strings.Contains(r.form, "@") {
		var ok bool
		if member, identity, ok = strings.Cut(subject, "@"); !ok {
			return nil, "", errors.New("the value must be " + r.form)
		}
	}
	for _, c := range v.wanted() {
		if identity != "" && c.identity() == identity {
			return c, member, c.checkMember(member, r)
		}
	}
	return nil, "", errors.New("no component's data has this identity now; see status.components[].identity")
}

func (c *component) checkMember(member string, r request) error {
	if prefix, _, ok := topology.Ordinal(member); strings.Contains(r.form, "MEMBER") && (!ok || prefix != c.names.Workload()) {
		return fmt.Errorf("the members of %s are named like %s", c.name, c.names.Member(0))
	}
	return nil
}

// identity names the data as it is held now. It takes in the UIDs of the owner and the record, so
// that no restore or Git revert brings back a request together with an identity that it fits.
func (c *component) identity() string {
	if !c.recorded && !c.unrecorded {
		return ""
	}
	data, holder := c.was.Components[c.name].DataID, ""
	if !c.recorded {
		data = cmp.Or(c.claimedData(), c.group.DataID)
	}
	if c.stored != nil {
		holder = string(c.stored.UID)
	}
	return objects.Digest(c.name, data, string(c.Owner.UID), holder)[:10]
}

// claimedData is the data that the claims, or else the set's claim templates, say they hold.
func (c *component) claimedData() string {
	switch {
	case len(c.claims) > 0:
		return c.claims[0].Annotations[objects.Data]
	case c.set != nil && len(c.set.Spec.VolumeClaimTemplates) > 0:
		return c.set.Spec.VolumeClaimTemplates[0].Annotations[objects.Data]
	}
	return ""
}

// adopt gives a component that has lost its record a new entry, from what is there.
func (c *component) adopt() {
	if !c.unrecorded {
		return
	}
	c.unrecorded = false
	f := &c.facts
	f.DataID, f.Initialized, f.Retired = cmp.Or(c.claimedData(), f.DataID), true, c.claimedMembers()
	f.Memo = record.Memo{Members: max(f.Memo.Members, windowOf(c.set).end())}
}

func (c *component) reinitialize(string) error {
	c.adopt()
	c.facts.Discard = true
	return nil
}

func (c *component) startFrom(member string) error {
	leader, leads := c.group.Primary()
	m, _ := c.group.Member(member)
	switch ordinal := ordinalOf(member); {
	case c.facts.Discard:
		return errors.New("the data is being discarded")
	case c.recorded && ordinal >= c.facts.Memo.Members:
		return fmt.Errorf("%s is not one of the %s", member, count(c.facts.Memo.Members, "member"))
	case !c.sequence().hasVolumes(ordinal):
		return fmt.Errorf("%s has no volume", member)
	case m.Report.HasData == ha.No:
		return fmt.Errorf("%s is blank", member)
	case leads && leader.Name != member && c.facts.Ordered:
		return fmt.Errorf("%s leads, and has the newest data", leader.Name)
	}
	c.adopt()
	c.facts.EngineID = cmp.Or(c.group.DataID, c.facts.EngineID)
	if c.facts.Ordered && !leads {
		c.facts.Memo.Chosen, c.facts.Memo.Down = member, true
	}
	return nil
}

func (c *component) reinitializeCommand() string {
	return c.annotate(topology.ReinitializeAnnotation + "=" + c.identity())
}

// startFromCommand names the leader, or else the first member that could stand in for the last primary.
func (c *component) startFromCommand() string {
	s := c.sequence()
	member := c.names.Member(0)
	last, _ := c.group.LastPrimary(c.facts.Memo.Primary, c.facts.Memo.Epoch)
	candidates := lo.Filter(s.withVolumes(), func(ordinal int32, _ int) bool {
		m, _ := c.group.Member(s.member(ordinal))
		return s.member(ordinal) != c.facts.Memo.Primary && m.Report.HasData != ha.No
	})
	if _, leads := c.group.Primary(); last != "" && (leads || c.unrecorded) {
		member = last
	} else if len(candidates) > 0 {
		member = s.member(candidates[0])
	}
	return c.annotate(topology.StartFromAnnotation + "=" + c.unasked(topology.StartFromAnnotation, member+"@"+c.identity()))
}

// unasked returns a value for a request that has not had its answer yet.
func (v *view) unasked(key, subject string) string {
	value := subject
	for n := 2; slices.ContainsFunc(v.next.Requests, func(a record.Request) bool { return a.Digest == objects.Digest(key, value) }); n++ {
		value = fmt.Sprintf("%s#%d", subject, n)
	}
	return value
}
