package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rememberedRequests bounds the record. A request that is still on the owner is never forgotten.
const rememberedRequests = 32

// requestKind is an annotation that people put on the owner.
type requestKind struct {
	key string
	// risky requests can lose data. They name its identity, and their answers outlast them.
	risky bool
	// address finds what a value names.
	address func(v *view, subject string) ([]addressee, error)
	// accept writes the request into the facts, or says why not. The rules do the rest.
	accept func(c *component, member, digest string) error
}

// addressee is a component, and perhaps one of its members or hooks.
type addressee struct {
	*component
	member string
}

func requestKinds() []requestKind {
	return []requestKind{
		{topology.ReinitializeAnnotation, true, byIdentity, (*component).acceptReinitialize},
		{topology.StartFromAnnotation, true, byMemberAndIdentity, (*component).acceptStartFrom},
		{topology.RebuildAnnotation, true, byMemberAndIdentity, (*component).acceptRebuild},
		{topology.RestartAnnotation, false, byNameOrAll, (*component).acceptRestart},
		{topology.SwitchoverAnnotation, false, byName, (*component).acceptSwitchover},
		{topology.RerunHookAnnotation, false, byHook, (*component).acceptRerun},
		{topology.SkipHookAnnotation, false, byHook, (*component).acceptSkip},
	}
}

// answerRequests gives each new request its one answer.
func (v *view) answerRequests() {
	var present []string
	for _, kind := range requestKinds() {
		if value, asked := v.Owner.Annotations[kind.key]; asked {
			present = append(present, objects.Digest(kind.key, value))
			if !v.deleting() || v.held() || kind.key == topology.RerunHookAnnotation || kind.key == topology.SkipHookAnnotation {
				v.answer(kind, value)
			}
		}
	}
	excess := len(v.next.Requests) - rememberedRequests
	v.next.Requests = lo.Filter(v.next.Requests, func(a record.Request, i int) bool {
		return a.Risky && i >= excess || slices.Contains(present, a.Digest)
	})
}

func (v *view) answer(kind requestKind, value string) {
	answer := record.Request{Digest: objects.Digest(kind.key, value), Risky: kind.risky}
	if _, answered := v.answerTo(answer.Digest); answered {
		return
	}
	subject, _, _ := strings.Cut(value, "#")
	to, err := kind.address(v, strings.TrimSpace(subject))
	if err != nil && kind.risky { // no identity ever comes back, so there is nothing to remember
		v.unaddressed = append(v.unaddressed, record.Request{Digest: answer.Digest, Refusal: err.Error()})
		return
	}
	for _, a := range to {
		err = errors.Join(err, kind.accept(a.component, a.member, answer.Digest))
	}
	if err != nil {
		answer.Refusal = err.Error()
	}
	v.verify()
	v.next.Requests = append(slices.Clone(v.next.Requests), answer)
}

func (v *view) answerTo(digest string) (record.Request, bool) {
	return lo.Find(slices.Concat(v.next.Requests, v.unaddressed), func(a record.Request) bool { return a.Digest == digest })
}

// refuse takes back the acceptance of a request.
func (v *view) refuse(digest, why string) {
	v.next.Requests = lo.Map(v.next.Requests, func(a record.Request, _ int) record.Request {
		if a.Digest == digest {
			a.Refusal = why
		}
		return a
	})
}

// refusals warns of each refused request that is still on the owner.
func (v *view) refusals() []plan.Wait {
	var warnings []plan.Wait
	for _, kind := range requestKinds() {
		value, asked := v.Owner.Annotations[kind.key]
		if answer, _ := v.answerTo(objects.Digest(kind.key, value)); asked && answer.Refusal != "" {
			warnings = append(warnings, plan.Wait{
				Reason: plan.RequestRefused, Target: v.ownerRef(),
				Message: fmt.Sprintf("%s=%.100q was not carried out: %s", kind.key, value, answer.Refusal),
				Remedy:  "Remove it with " + v.annotate(kind.key+"-") + `. To ask again, add "#" and any new text to the value.`,
			})
		}
	}
	return warnings
}

// request returns the command for a request, with a value that has not had its answer yet.
func (v *view) request(key, subject string) string {
	value := subject
	for n := 2; ; n++ {
		if _, answered := v.answerTo(objects.Digest(key, value)); !answered {
			return v.annotate(key + "=" + value)
		}
		value = fmt.Sprintf("%s#%d", subject, n)
	}
}

func byIdentity(v *view, identity string) ([]addressee, error) {
	for _, c := range v.wanted() {
		if identity != "" && c.identity() == identity {
			return []addressee{{component: c}}, nil
		}
	}
	return nil, errors.New("no component's data has this identity now; see status.components[].identity")
}

func byMemberAndIdentity(v *view, subject string) ([]addressee, error) {
	member, identity, ok := strings.Cut(subject, "@")
	if !ok {
		return nil, errors.New("the value must be MEMBER@IDENTITY; see status.components[].identity")
	}
	to, err := byIdentity(v, identity)
	if err != nil {
		return nil, err
	}
	if to[0].member = member; !to[0].isMemberName(member) {
		return nil, fmt.Errorf("the members of %s are named like %s", to[0].name, to[0].names.Member(0))
	}
	return to, nil
}

func byName(v *view, name string) ([]addressee, error) {
	for _, c := range v.wanted() {
		switch {
		case name == c.name:
			return []addressee{{component: c}}, nil
		case c.isMemberName(name) && ordinalOf(name) < c.facts.Memo.Members:
			return []addressee{{c, name}}, nil
		}
	}
	return nil, fmt.Errorf("it names no member and none of the components %q", lo.Map(v.wanted(), func(c *component, _ int) string { return c.name }))
}

func byNameOrAll(v *view, name string) ([]addressee, error) {
	if name != "" {
		return byName(v, name)
	}
	return lo.Map(v.wanted(), func(c *component, _ int) addressee { return addressee{component: c} }), nil
}

func (c *component) isMemberName(name string) bool {
	prefix, _, ok := topology.Ordinal(name)
	return ok && prefix == c.names.Workload()
}
