package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/topology"
)

func TestValidateHooksRolesAndServices(t *testing.T) {
	for fields, want := range map[string][]string{
		`"roleLabel":{"key":"role"},"hooks":[{"event":"Switchover","command":["x"]}],"services":[{"name":"a","to":"Each","type":"NodePort"}]`: nil,

		`"hooks":[{"event":"Lunch","command":["x"]},{"event":"Switchover"}]`:                                                 {"hooks[0].event", "hooks[1].event", "hooks[1].command"},
		`"hooks":[{"event":"AfterJoin","command":["x"],"deadline":"0s"},{"event":"AfterJoin","command":["x"],"retries":-1}]`: {"hooks[0].deadline", "hooks[1].event", "hooks[1].retries"},
		`"roleLabel":{"key":"role"},"engine":"patroni"`:                                                                      {"roleLabel"},
		`"roleLabel":{"key":"ballast.dev/role"}`:                                                                             {"roleLabel.key"},
		`"roleLabel":{"key":"role","replica":"primary"}`:                                                                     {"roleLabel.replica"},
		`"services":[{"name":"headless","type":"ExternalName","to":"Some","annotations":{"a b":""}}]`:                        {"services[0].name", "services[0].type", "services[0].to", "services[0].annotations"},
		`"services":[{"name":"` + strings.Repeat("s", 54) + `","to":"Each"}]`:                                                {"services[0].name"},
	} {
		var got []string
		for _, problem := range problems("shop", decode[topology.Spec](t, fmt.Appendf(nil, `{"components":[{"name":"db",%s}]}`, fields))) {
			path, _, _ := strings.Cut(strings.TrimPrefix(problem, "spec.components[0]."), ":")
			got = append(got, path)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestHookFindsItsEvent(t *testing.T) {
	c := topology.Component{Hooks: []topology.Hook{{Event: topology.BeforeJoin}, {Event: topology.AfterJoin, Image: "a"}}}
	_, leaves := c.Hook(topology.AfterLeave)
	if h, joins := c.Hook(topology.AfterJoin); !joins || leaves || h.Image != "a" {
		t.Errorf("got %+v, %t and %t", h, joins, leaves)
	}
}
