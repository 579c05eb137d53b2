package lifecycle_test

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// The simulation replaces an engine's functions. These two stand for ones that an engine has.
func modelledCall(context.Context, ha.Conn, plan.Call) error { return errors.ErrUnsupported }

func modelledProbe(context.Context, ha.Conn, string) (ha.Report, error) {
	return ha.Report{}, errors.ErrUnsupported
}

// quorum is an embedder's engine, whose members start together and elect a leader.
func quorum() ha.Engine {
	return ha.Engine{Name: "quorum", Preset: func(site ha.Site) ha.Preset {
		return ha.Preset{
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: site.Component.Name}}}},
			Ports:    []topology.Port{{Name: "client", Port: 2181}}, DataPath: "/data", Username: "admin", Refills: true,
			Roles: ha.RoleLabel{Key: "role", Primary: "leader", Replica: "follower"},
			State: []plan.Ref{{APIVersion: "v1", Kind: "ConfigMap", Name: site.Names().Workload() + "-state"}},
		}
	}}
}

// roster is a quorum that must be told of each member that comes or goes.
func roster() ha.Engine {
	return ha.Engine{
		Name: "roster", Admit: modelledCall, Join: modelledCall, Leave: modelledCall, Probe: modelledProbe,
		TLS: &ha.TLS{Steps: []ha.TLSMode{ha.TLSOffered, ha.TLSUsed, ha.TLSRequired}}, Credentials: &ha.Credentials{},
		Preset: func(site ha.Site) ha.Preset {
			preset := quorum().Preset(site)
			preset.State, preset.Quorum = nil, site.Current/2+1
			return preset
		},
	}
}

// transferring is a roster whose leader can be moved, as etcd's can.
func transferring() ha.Engine {
	e := roster()
	e.Name, e.Switchover = "transferring", modelledCall
	return e
}

// pools is a quorum that grows as MinIO does: every member is told of every pool, and all restart together.
func pools() ha.Engine {
	return ha.Engine{Name: "pools", TLS: &ha.TLS{Steps: []ha.TLSMode{ha.TLSRequired}, LastStepTogether: true}, Credentials: &ha.Credentials{}, Preset: func(site ha.Site) ha.Preset {
		preset := quorum().Preset(site)
		preset.Update, preset.Quorum = ha.Together, site.Current/2+1
		preset.Template.Spec.Containers[0].Args = []string{fmt.Sprint(site.Sizes)}
		return preset
	}}
}

// healing is a quorum whose members are ready while they heal, as MinIO's are. Only a probe shows that.
func healing() ha.Engine {
	return ha.Engine{
		Name: "healing", Probe: modelledProbe, Interpret: func(ha.Evidence) ha.Group { return ha.Group{} },
		ValidateTemplate: func(corev1.Container, *field.Path) field.ErrorList { return nil },
		Preset: func(site ha.Site) ha.Preset {
			preset := quorum().Preset(site)
			preset.FixedMembers = site.Component.OwnTemplate
			return preset
		},
	}
}

// sentinel has a primary, and learns which member that is only by probing, like Redis with Sentinel.
func sentinel() ha.Engine {
	accepts := func(context.Context, ha.Conn, string) (bool, error) { return false, errors.ErrUnsupported }
	return ha.Engine{
		Name: "sentinel", Probe: modelledProbe, Switchover: modelledCall,
		TLS:         &ha.TLS{Steps: []ha.TLSMode{ha.TLSOffered, ha.TLSRequired}, LastStepTogether: true},
		Credentials: &ha.Credentials{Accepts: accepts, Set: modelledCall},
		Preset: func(site ha.Site) ha.Preset {
			preset := quorum().Preset(site)
			preset.Start, preset.State, preset.InternalKeys = ha.PrimaryFirst, nil, []string{"admin-password"}
			return preset
		},
	}
}
