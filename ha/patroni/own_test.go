package patroni_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/topology"
)

func TestATemplateOfItsOwnGetsOnlyTheParametersThatAreNamed(t *testing.T) {
	s := load(t, fresh)
	s.annotate(configName, "config", `{"ttl":60,"postgresql":{"parameters":{"work_mem":"8MB"}}}`)
	s.erase(configName, "ballast.dev/patroni-settings")
	s.Site.Component.OwnTemplate = true
	s.wantWrites()

	s.Site.Component.Parameters = topology.Parameters{"postgresql.max_connections": "200"}
	s.wantWrites("ConfigMap/" + configName)
	const want = `{"postgresql":{"parameters":{"max_connections":"200","work_mem":"8MB"}},"ttl":60}`
	if got := s.object(configName).GetAnnotations()["config"]; got != want {
		t.Errorf("the configuration is %s, want %s", got, want)
	}
}

func TestParametersThatNeedThePresetOrItsAbsence(t *testing.T) {
	s := site(topology.Parameters{"scope": "legacy", "bin_dir": "/bin"})
	for own, want := range map[bool]string{false: "c.parameters[scope]", true: "c.parameters[bin_dir]"} {
		s.Component.OwnTemplate = own
		if got := faults(s); !slices.Equal(got, []string{want}) {
			t.Errorf("with ownTemplate %t, the errors are at %v, want %s", own, got, want)
		}
	}
}

func TestATemplateMustKeepItsStateInKubernetes(t *testing.T) {
	errs := engine.ValidateTemplate(corev1.Container{Env: []corev1.EnvVar{
		{Name: "ETCD_HOST"}, {Name: "PATRONI_ETCD3_HOSTS", Value: "etcd:2379"}, {Name: "SCOPE", Value: "shop"},
	}}, field.NewPath("c"))
	if len(errs) != 1 || errs[0].Field != "c.env[PATRONI_ETCD3_HOSTS]" {
		t.Errorf("got %v", errs)
	}
}
