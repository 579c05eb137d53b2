package zookeeper

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// configPrefix marks a parameter as a line of zoo.cfg.
	configPrefix = "zoo."
	// maxMembers is the highest server ID that fits in a session ID and allows nodes with a TTL.
	maxMembers = 254

	mebibyte    = 1 << 20
	minHeap     = 32 * mebibyte
	defaultHeap = 256 * mebibyte
	maxHeap     = 1 << 40
)

// settings are a component's parameters, parsed, with the defaults filled in.
type settings struct {
	// classpath is empty where the start script is to look for it.
	classpath string
	heap      int64
	config    map[string]string
}

func validate(site ha.Site, at *field.Path) field.ErrorList {
	_, errs := parse(site.Component, at.Child("parameters"))
	if site.Component.OwnTemplate && len(site.Component.Parameters) > 0 {
		errs = append(errs, field.Forbidden(at.Child("parameters"), "under ownTemplate, the template has the settings"))
	}
	if n := site.Component.Size(); n > maxMembers {
		errs = append(errs, field.Invalid(at.Child("replicas"), n, fmt.Sprintf("ZooKeeper has at most %d members", maxMembers)))
	}
	return append(errs, validateTLS(site.Component, at.Child("parameters"))...)
}

func parse(c topology.Component, at *field.Path) (settings, field.ErrorList) {
	s := settings{heap: defaultHeap, config: map[string]string{
		"tickTime": "2000", "initLimit": "10", "syncLimit": "5",
		"autopurge.purgeInterval": "1",
		"admin.enableServer":      "false",
		// A member resolves its peers again only when it repeats its vote, and by default the pause
		// between votes doubles up to a minute. A connection to a deleted pod also delays the next
		// attempt.
		"fastleader.maxNotificationInterval": "1000",
		"cnxTimeout":                         "2000",
		// By default a follower gives a new leader half a second to open its port and then votes again,
		// while that leader waits for it for all of initLimit. With one of three members down, there is
		// no quorum during that time.
		"leaderConnectDelayDuringRetryMs": "1000",
		"leader.maxTimeToWaitForEpoch":    "3000",
	}}
	if limit := c.Resources.Limits.Memory(); limit.Sign() > 0 {
		s.heap = min(max(limit.Value()/2, minHeap), maxHeap)
	}
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(c.Parameters)) {
		if err := s.set(key, c.Parameters[key], at.Key(key)); err != nil {
			errs = append(errs, err)
		}
	}

	maps.Copy(s.config, ownConfig())
	const words = "4lw.commands.whitelist"
	s.config[words] = strings.TrimSuffix("conf,mntr,ruok,srvr,"+s.config[words], ",")
	return s, errs
}

// ownConfig returns the settings that the engine depends on, which users cannot override.
func ownConfig() map[string]string {
	return map[string]string{
		"dataDir": dataPath, "clientPort": strconv.Itoa(clientPort),
		"reconfigEnabled": "true", "standaloneEnabled": "false",
		// Peers may reach a pod at any of its addresses.
		"quorumListenOnAllIPs": "true",
		// An empty member has no vote until it has copied the data.
		"db.autocreate": "false",
	}
}

func (s *settings) set(key, value string, at *field.Path) *field.Error {
	// ZooKeeper reads zoo.cfg as Latin-1 with escapes, and writes it back without them.
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' }) {
		return field.Invalid(at, value, "must be one line of ASCII, without a backslash")
	}
	if name, ok := strings.CutPrefix(key, configPrefix); ok {
		return s.setConfig(name, value, at)
	}
	switch key {
	case "classpath":
		s.classpath = value
	case "heap":
		size, err := resource.ParseQuantity(value)
		if err != nil || size.CmpInt64(minHeap) < 0 || size.CmpInt64(maxHeap) > 0 {
			return field.Invalid(at, value, "must be a size from 32Mi to 1Ti, such as 512Mi")
		}
		s.heap = size.Value()
	default:
		return field.NotSupported(at, key, []string{"classpath", "heap", configPrefix + "<setting>"})
	}
	return nil
}

var (
	configName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	// managed matches the membership settings, and those that would let any client change the
	// membership.
	managed = regexp.MustCompile(`^(server\.|group|weight|dynamicConfigFile|peerType|clientPort|skipACL$|DigestAuthenticationProvider\.)`)
)

func (s *settings) setConfig(name, value string, at *field.Path) *field.Error {
	switch {
	case !configName.MatchString(name):
		return field.Invalid(at, name, "is not the name of a setting")
	case managed.MatchString(name) || ownConfig()[name] != "":
		return field.Forbidden(at, "the engine manages this setting")
	case slices.Contains([]string{"tickTime", "initLimit", "syncLimit"}, name):
		if n, err := strconv.ParseInt(value, 10, 32); err != nil || n < 1 {
			return field.Invalid(at, value, "must be a whole number above 0")
		}
	}
	s.config[name] = value
	return nil
}

// configFile returns zoo.cfg, less the lines that the start script adds.
func (s settings) configFile() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.config)) {
		lines = append(lines, name+"="+s.config[name])
	}
	return strings.Join(lines, "\n")
}
