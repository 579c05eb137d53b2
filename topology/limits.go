package topology

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The limits keep one cluster from taking the memory or the time of an operator that serves many. They lie far
// above real use. The markers on the fields repeat those that a CRD can express, and docs/spec.md lists them all.
const (
	maxComponents = 128
	maxReplicas   = 1000
	maxWindows    = 64
	// maxCommonBytes is for commonMetadata, of which every object gets a copy.
	maxCommonBytes = 8 << 10

	// These are for one component.
	maxVariables     = 1024
	maxPorts         = 128
	maxServices      = 64
	maxVolumes       = 64
	maxFiles         = 256
	maxSources       = 64
	maxDNSNames      = 64
	maxArguments     = 256
	maxQueryBytes    = 16 << 10
	maxTemplateBytes = 256 << 10

	maxParameters     = 2048
	maxParameterDepth = 16
	maxParameterName  = 256
	maxParameterValue = 64 << 10

	// These are for a whole cluster, once a short spec has been expanded.
	maxMembers = 4096
	// maxAddresses counts the members and ports in every component's variables, which list its dependencies' too.
	maxAddresses        = 20_000
	maxExpandedServices = 2048
	maxServiceBytes     = 4 << 20
)

// validateLimits takes time in proportion to the spec's own size. Whatever else reads a spec may take much more,
// so nothing does if this finds an error. Each is of the type TooMany or TooLong.
func (s Spec) validateLimits(at *field.Path) field.ErrorList {
	errs := slices.Concat(
		atMost(at.Child("components"), len(s.Components), maxComponents),
		atMost(at.Child("external"), len(s.External), maxComponents),
		atMost(at.Child("maintenanceWindows"), len(s.MaintenanceWindows), maxWindows))
	if s.CommonMetadata.textBytes() > maxCommonBytes {
		errs = append(errs, field.TooLong(at.Child("commonMetadata"), "", maxCommonBytes))
	}
	if len(errs) > 0 {
		return errs
	}
	at = at.Child("components")
	for i, c := range s.Components {
		errs = append(errs, c.validateLimits(at.Index(i))...)
	}
	return append(errs, s.validateExpansion(at)...)
}

func (c Component) validateLimits(at *field.Path) field.ErrorList {
	errs := slices.Concat(
		atMost(at.Child("env"), len(c.Env), maxVariables),
		atMost(at.Child("ports"), len(c.Ports), maxPorts),
		atMost(at.Child("services"), len(c.Services), maxServices),
		atMost(at.Child("volumes"), len(c.Volumes), maxVolumes),
		atMost(at.Child("files"), len(c.Files), maxFiles),
		atMost(at.Child("restartOn"), len(c.RestartOn), maxSources),
		atMost(at.Child("dependsOn"), len(c.DependsOn), 2*maxComponents),
		atMost(at.Child("stopBefore"), len(c.StopBefore), maxComponents),
		atMost(at.Child("hooks"), len(c.Hooks), len(Events())),
		c.Parameters.validateLimits(at.Child("parameters")))
	for i, h := range c.Hooks {
		errs = append(errs, atMost(at.Child("hooks").Index(i).Child("env"), len(h.Env), maxVariables)...)
	}
	if c.Template != nil && len(c.Template.Raw) > maxTemplateBytes {
		errs = append(errs, field.TooLong(at.Child("template"), "", maxTemplateBytes))
	}
	return errs
}

// validateExpansion counts what Ballast would make of the spec. A number of replicas that is out of range
// counts as the nearest that is not, and has an error of its own.
func (s Spec) validateExpansion(at *field.Path) field.ErrorList {
	var members, addresses, services, serviceBytes int
	size := func(c Component) int { return int(min(max(c.Size(), 1), maxReplicas)) }
	listed := map[string]int{}
	for _, c := range s.Components {
		listed[c.Name] = max(listed[c.Name], size(c)+len(c.Ports))
	}
	for _, c := range s.Components {
		members, addresses = members+size(c), addresses+listed[c.Name]
		for _, name := range c.DependsOn {
			addresses += listed[name]
		}
		for _, service := range c.Services {
			copies := 1
			if service.To == ToEach {
				copies = size(c)
			}
			services, serviceBytes = services+copies, serviceBytes+copies*service.textBytes()
		}
	}
	switch {
	case members > maxMembers:
		return field.ErrorList{tooLarge(at, "their replicas add up to %d, and a cluster may have %d", members, maxMembers)}
	case addresses > maxAddresses:
		return field.ErrorList{tooLarge(at, "with dependsOn, their variables would list %d members and ports, and may list %d", addresses, maxAddresses)}
	case services > maxExpandedServices:
		return field.ErrorList{tooLarge(at, "their services make %d Services, and a cluster may have %d", services, maxExpandedServices)}
	case serviceBytes > maxServiceBytes:
		return field.ErrorList{tooLarge(at, "their Services would hold %d bytes of labels, annotations and ranges, and may hold %d", serviceBytes, maxServiceBytes)}
	}
	return nil
}

func (m Metadata) textBytes() (n int) {
	for _, entries := range []map[string]string{m.Labels, m.Annotations} {
		for key, value := range entries {
			n += len(key) + len(value)
		}
	}
	return n
}

func (s Service) textBytes() int {
	n := Metadata{Labels: s.Labels, Annotations: s.Annotations}.textBytes()
	for _, cidr := range s.LoadBalancerSourceRanges {
		n += len(cidr)
	}
	return n
}

func atMost(at *field.Path, n, limit int) field.ErrorList {
	if n > limit {
		return field.ErrorList{field.TooMany(at, n, limit)}
	}
	return nil
}

func tooLarge(at *field.Path, format string, args ...any) *field.Error {
	return &field.Error{Type: field.ErrorTypeTooLong, Field: at.String(), BadValue: field.OmitValueType{}, Detail: fmt.Sprintf(format, args...)}
}
