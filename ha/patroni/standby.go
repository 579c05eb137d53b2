package patroni

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// A standby cluster has a leader like any other, but that replicates from a server elsewhere, and takes no
// writes. Patroni promotes it when the settings are removed.

const (
	standbyKey    = "standby_cluster"
	standbyPrefix = standbyKey + "."
	standbyLeader = "standby_leader"
)

func (s *settings) setStandby(name, value string, at *field.Path) *field.Error {
	s.standby[name] = value
	switch name {
	case "host":
		if _, err := netip.ParseAddr(value); err != nil && len(validation.IsDNS1123Subdomain(value)) > 0 {
			return field.Invalid(at, value, "must be a host name or an IP address")
		}
	case "port":
		return setInt(new(int64), value, 1, math.MaxUint16, at)
	case "primary_slot_name":
		if !validSlotName.MatchString(value) {
			return field.Invalid(at, value, slotNameRule)
		}
	case "restore_command":
	default:
		return field.NotSupported(at, name, []string{"host", "port", "primary_slot_name", "restore_command"})
	}
	return nil
}

func (s settings) validateStandby(at *field.Path) field.ErrorList {
	if _, named := s.standby["host"]; len(s.standby) > 0 && !named {
		return field.ErrorList{field.Required(at.Child("parameters").Key(standbyPrefix+"host"), "the first member is cloned from it")}
	}
	return nil
}

// standbyOf returns what Patroni's dynamic configuration has the leader replicate from, or "".
func standbyOf(config document) string {
	standby, _ := config[standbyKey].(document)
	host, _ := standby["host"].(string)
	if command, _ := standby["restore_command"].(string); host == "" && command != "" {
		return "an archive"
	}
	return host
}

// addStandby never makes a standby of a cluster that has taken writes of its own. Patroni would rewind it to
// the other server's history, and so discard them.
func addStandby(config map[string]any, annotations map[string]string, e ha.Evidence, s settings) {
	if len(s.standby) == 0 {
		return
	}
	hasData := annotations[initializeKey] != "" || e.DataID != ""
	isStandby := standbyOf(decodeConfig(annotations[configKey])) != ""
	stateLost := annotations[ownedKey] == "" && slices.ContainsFunc(e.Pods, func(pod *corev1.Pod) bool { return statusOf(pod).Role == standbyLeader })
	if hasData && !isStandby && !stateLost {
		return
	}
	for name, value := range s.standby {
		config[standbyKey+pathSeparator+name] = value
	}
}

// standbyFindings reports a leader that should replicate, and does not.
func standbyFindings(site ha.Site, s settings, member status, server serverState) []ha.Finding {
	switch {
	case len(s.standby) > 0 && len(server.config.Standby) == 0 && !server.InRecovery:
		return []ha.Finding{ignored(site, standbyKey, "is not applied: the cluster has taken writes of its own, which a standby would discard",
			"Remove it. To get a standby, create a new cluster with it.")}
	case member.Role == standbyLeader && len(s.standby) > 0 && !server.Receiving:
		return []ha.Finding{{
			Reason: plan.StandbyDisconnected, Message: fmt.Sprintf("%s is a standby of %s, and does not replicate from it", site.Component.Name, s.standby["host"]),
			Remedy: "The leader's log says why. If the source is gone for good, remove the parameter " + standbyKey +
				" to promote this cluster, which gives up the writes that it has not received.",
		}}
	}
	return nil
}
