package redis

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// configPrefix marks a parameter as a line of redis.conf.
	configPrefix = "redis."

	// Sentinel gets no answer from a primary whose writes are paused, so minDownAfter must be longer
	// than a switchover's pause.
	minDownAfter = 5 * time.Second
	maxDownAfter = 10 * time.Minute

	// maxMembers is low because every Sentinel connects to every member and every other Sentinel.
	maxMembers = 32
)

// settings are a component's parameters, parsed, with the defaults filled in.
type settings struct {
	downAfter time.Duration
	config    map[string]string
}

func validate(site ha.Site, at *field.Path) field.ErrorList {
	_, errs := parse(site.Component, at.Child("parameters"))
	if n := site.Component.Size(); n > maxMembers {
		errs = append(errs, field.Invalid(at.Child("replicas"), n, fmt.Sprintf("the engine runs at most %d members", maxMembers)))
	}
	return errs
}

func parse(c topology.Component, at *field.Path) (settings, field.ErrorList) {
	s := settings{downAfter: minDownAfter, config: map[string]string{
		"appendonly": "yes", "appendfsync": "everysec", "save": "",
		"repl-diskless-sync-delay": "0",
	}}
	// The process that rewrites the append-only file, or feeds a new replica, may need as much again.
	if limit := c.Resources.Limits.Memory(); limit.Sign() > 0 {
		s.config["maxmemory"] = strconv.FormatInt(limit.Value()/2, 10)
	}
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(c.Parameters)) {
		if err := s.set(key, c.Parameters[key], at.Key(key)); err != nil {
			errs = append(errs, err)
		}
	}
	return s, errs
}

func (s *settings) set(key, value string, at *field.Path) *field.Error {
	if name, ok := strings.CutPrefix(key, configPrefix); ok {
		return s.setConfig(name, value, at)
	}
	if key != "downAfter" {
		return field.NotSupported(at, key, []string{"downAfter", configPrefix + "<setting>"})
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < minDownAfter || d > maxDownAfter {
		return field.Invalid(at, value, "must be a duration from 5s to 10m")
	}
	s.downAfter = d
	return nil
}

var (
	configName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	// managed matches the settings for addresses, files, users and roles, under their old names too, and
	// those that would bring in other settings or take commands away from Sentinel.
	managed = regexp.MustCompile(`^(port|bind|dir|daemonize|supervised|include|rename-command|sentinel|user|aclfile|requirepass|` +
		`masterauth|masteruser|appendonly|appenddirname|appendfilename|shutdown-timeout|shutdown-on-sigterm|(tls|cluster)-.*|` +
		`(replica|slave)(of|-priority|-read-only|-announced|-announce-ip|-announce-port))$`)
	memorySize = regexp.MustCompile(`^(?i)\d{1,15}(b|[kmg]b?)?$`)
)

func (s *settings) setConfig(name, value string, at *field.Path) *field.Error {
	// YAML turns an unquoted yes or no into a boolean, which Redis would refuse.
	switch value {
	case "true":
		value = "yes"
	case "false":
		value = "no"
	}
	switch {
	case !configName.MatchString(name):
		return field.Invalid(at, name, "is not the name of a setting, in lower case")
	case managed.MatchString(name):
		return field.Forbidden(at, "the engine manages this setting")
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }):
		return field.Invalid(at, value, "must be one line of ASCII")
	}
	if err := checkValue(name, value, at); err != nil {
		return err
	}
	s.config[name] = value
	return nil
}

// checkValue knows the settings that are changed most. Redis checks the others when it starts.
func checkValue(name, value string, at *field.Path) *field.Error {
	var choices []string
	switch name {
	case "appendfsync":
		choices = []string{"always", "everysec", "no"}
	case "maxmemory-policy":
		choices = []string{"noeviction", "allkeys-lfu", "allkeys-lru", "allkeys-random", "volatile-lfu", "volatile-lru", "volatile-random", "volatile-ttl"}
	case "maxmemory", "repl-backlog-size":
		if !memorySize.MatchString(value) {
			return field.Invalid(at, value, "must be a size in Redis's units, such as 512mb")
		}
	case "min-replicas-to-write", "min-replicas-max-lag":
		if _, err := strconv.ParseUint(value, 10, 31); err != nil {
			return field.Invalid(at, value, "must be a whole number, 0 or above")
		}
	}
	if choices != nil && !slices.Contains(choices, value) {
		return field.NotSupported(at, value, choices)
	}
	return nil
}

// configFile returns redis.conf, less the lines that the start script adds. Each value is one quoted
// argument, which Redis itself splits for a setting that takes several. For printable ASCII, Go's
// quoting is the same as Redis's.
func (s settings) configFile() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.config)) {
		lines = append(lines, name+" "+strconv.Quote(s.config[name]))
	}
	return strings.Join(lines, "\n")
}
