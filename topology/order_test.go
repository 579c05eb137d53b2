package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/topology"
)

func TestStopBeforeOverridesADependency(t *testing.T) {
	s := graph("web db cache", "db zk", "cache", "zk")
	orders := func() string {
		start, _ := s.StartOrder()
		stop, err := s.StopOrder()
		return fmt.Sprint(start, stop, s.Outlives(), err)
	}
	if got := orders(); got != "[[cache zk] [db] [web]] [[web] [cache db] [zk]] map[cache:[web] db:[web] web:[] zk:[db]] <nil>" {
		t.Errorf("got %s", got)
	}
	s.Components[2].StopBefore = []string{"web"}
	if got := orders(); got != "[[cache zk] [db] [web]] [[cache] [web] [db] [zk]] map[cache:[] db:[web] web:[cache] zk:[db]] <nil>" {
		t.Errorf("got %s", got)
	}
	s.Components[3].StopBefore = []string{"web"}
	if got := orders(); !strings.Contains(got, "makes a cycle") {
		t.Errorf("got %s", got)
	}
}

func TestValidateExternal(t *testing.T) {
	s := graph("web s3")
	s.External = []topology.External{{Name: "s3", Address: "s3.example.com"}, {Name: "web", Address: " "}}
	if got, want := problems("shop", s), []string{"spec.external[1].name: Duplicate value", "spec.external[1].address: Required value"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
