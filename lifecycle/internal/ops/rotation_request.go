package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

const rotateCA, rotatePasswords = "ca", "credentials"

// bySecret reads COMPONENT/credentials or COMPONENT/ca.
func bySecret(c snapshot.Cluster, subject string) ([]Addressee, error) {
	name, what, _ := strings.Cut(subject, "/")
	if component, found := c.Component(name); !found || !component.InSpec() || what != rotateCA && what != rotatePasswords {
		return nil, errors.New("the value must be COMPONENT/credentials or COMPONENT/ca, with a component of the spec")
	}
	return []Addressee{{name, what}}, nil
}

func acceptRotation(c snapshot.Component, r Asked) (decision.Decision, error) {
	if r.Part == rotateCA {
		return acceptNewCA(c)
	}
	users, hasOwn := c.UsersCredentials()
	generated := slices.ContainsFunc(c.Passwords(), func(p snapshot.Passwords) bool { return p.Generated })
	switch {
	case !c.CanRotate():
		return decision.Pass(), fmt.Errorf("neither an engine nor a RotateCredentials hook can change the passwords of %s", c.Name())
	case !c.Initialized() || c.Unrecorded():
		return decision.Pass(), fmt.Errorf("%s has no data yet", c.Name())
	case c.Entry().WayBack.Member != "":
		return decision.Pass(), errors.New("the way back from the upgrade has the present passwords; accept the upgrade first")
	case c.Group().StandbyOf() != "":
		return decision.Pass(), fmt.Errorf("%s is a standby, and has the passwords of %s", c.Name(), c.Group().StandbyOf())
	case len(c.Entry().Credentials.Pods) > 0 && !c.Rotating():
		return decision.Pass(), errors.New("a Secret has been edited under the running members; put its old values back first")
	case !generated && (!hasOwn || users.Followed):
		return decision.Pass(), fmt.Errorf("%s has no generated password; to change your own, edit its Secret", c.Name())
	}
	return decision.Record("to rotate the passwords of "+c.Name(), func(e *record.Component) { e.Credentials.Rotate = true }), nil
}

// acceptNewCA pins the request to the CA that signs now. Package children replaces that.
func acceptNewCA(c snapshot.Component) (decision.Decision, error) {
	switch t := c.Certificates(); {
	case !c.WantsTLS():
		return decision.Pass(), fmt.Errorf("%s has no TLS", c.Name())
	case !t.Generated():
		return decision.Pass(), fmt.Errorf("the CA is the one in %s; edit that", t.Users)
	case t.Issuer.ID == "":
		return decision.Pass(), fmt.Errorf("%s has no CA yet", c.Name())
	default:
		return decision.SecretsThenPods().And(decision.Record("to replace the CA of "+c.Name(), func(e *record.Component) { e.Trust.Retire = t.Issuer.ID })), nil
	}
}
