package ops

import (
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

// byIdentity reads IDENTITY.
func byIdentity(c snapshot.Cluster, identity string) ([]Addressee, error) {
	for _, component := range c.Wanted() {
		if identity != "" && component.Identity() == identity {
			return []Addressee{{Component: component.Name()}}, nil
		}
	}
	return nil, errors.New("no component's data has this identity now; see status.components[].identity")
}

// byMemberAndIdentity reads MEMBER@IDENTITY.
func byMemberAndIdentity(c snapshot.Cluster, subject string) ([]Addressee, error) {
	member, identity, ok := strings.Cut(subject, "@")
	if !ok {
		return nil, errors.New("the value must be MEMBER@IDENTITY; see status.components[].identity")
	}
	to, err := byIdentity(c, identity)
	if err != nil {
		return nil, err
	}
	component, _ := c.Component(to[0].Component)
	if !component.Binding().IsMember(member) {
		return nil, fmt.Errorf("the members of %s are named like %s", component.Name(), component.Binding().Member(0))
	}
	return []Addressee{{component.Name(), member}}, nil
}

// byName reads COMPONENT or MEMBER.
func byName(c snapshot.Cluster, name string) ([]Addressee, error) {
	var names []string
	for _, component := range c.Wanted() {
		switch {
		case name == component.Name():
			return []Addressee{{Component: name}}, nil
		case component.Binding().IsMember(name) && snapshot.Ordinal(name) < component.Size():
			return []Addressee{{component.Name(), name}}, nil
		}
		names = append(names, component.Name())
	}
	return nil, fmt.Errorf("it names no member and none of the components %q", names)
}

// byNameOrAll takes no name for every component.
func byNameOrAll(c snapshot.Cluster, name string) ([]Addressee, error) {
	if name != "" {
		return byName(c, name)
	}
	return lo.Map(c.Wanted(), func(component snapshot.Component, _ int) Addressee { return Addressee{Component: component.Name()} }), nil
}

// byHook reads COMPONENT/EVENT. It needs no valid spec, as a BeforeDelete hook does not.
func byHook(c snapshot.Cluster, subject string) ([]Addressee, error) {
	name, written, _ := strings.Cut(subject, "/")
	event, known := lo.Find(topology.Events(), func(e topology.Event) bool { return strings.EqualFold(string(e), written) })
	component, found := c.Component(name)
	if !found || !component.Recorded() || !known {
		return nil, fmt.Errorf("the value must be COMPONENT/EVENT, with one of the events %q", topology.Events())
	}
	if !component.CanRunHook(event) {
		return nil, fmt.Errorf("%s has no %s hook", name, event)
	}
	return []Addressee{{name, string(event)}}, nil
}
