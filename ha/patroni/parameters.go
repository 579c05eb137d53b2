package patroni

import (
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// serverPrefix marks a parameter as one of PostgreSQL's own.
const serverPrefix = "postgresql."

// defaultMaxLag is Patroni's default for maximum_lag_on_failover, in bytes.
const defaultMaxLag = 1 << 20

// settings are a component's parameters, parsed, with the defaults filled in.
type settings struct {
	ttl, loopWait, retryTimeout int64
	maxLag                      int64
	synchronous, strict         bool
	endpoints                   bool
	binDir                      string
	// wal names the volume for the WAL, if that has its own.
	wal string
	// failsafe is nil unless the spec sets it, as its default depends on the preset's revision.
	failsafe *bool
	// server holds PostgreSQL's parameters, by their names in lower case.
	server map[string]string
	// hba holds the user's lines of pg_hba.conf.
	hba []string
	// slots are the replication slots that the spec declares, by name.
	slots map[string]slot
	// standby holds the settings of a standby cluster, and is empty for any other.
	standby map[string]string
}

// settingsOf returns the settings of a component that validate accepted.
func settingsOf(site ha.Site) settings {
	s, _ := parse(site.Component.Parameters, nil)
	return s
}

func parse(parameters topology.Parameters, at *field.Path) (settings, field.ErrorList) {
	s := settings{
		ttl: 30, loopWait: 5, retryTimeout: 10, maxLag: defaultMaxLag,
		server: map[string]string{}, slots: map[string]slot{}, standby: map[string]string{},
	}
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		if err := s.set(key, parameters[key], at.Key(key)); err != nil {
			errs = append(errs, err)
		}
	}
	// Otherwise the lock can expire while its holder is still retrying. Patroni 4 would quietly
	// run with other values, and Patroni 3.0 with these.
	if least := s.loopWait + 2*s.retryTimeout; s.ttl < least {
		errs = append(errs, field.Invalid(at.Key("ttl"), s.ttl,
			fmt.Sprintf("must be at least loop_wait + 2 * retry_timeout, which is %d", least)))
	}
	return s, errs
}

func (s *settings) set(key, value string, at *field.Path) *field.Error {
	if key == "pg_hba" {
		return s.setHBA(value, at)
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return field.Invalid(at, value, "must be one line, without control characters")
	}
	if name, ok := strings.CutPrefix(key, serverPrefix); ok {
		return s.setServer(strings.ToLower(name), value, at)
	}
	if rest, ok := strings.CutPrefix(key, slotsPrefix); ok {
		return s.setSlot(rest, value, at)
	}
	if name, ok := strings.CutPrefix(key, standbyPrefix); ok {
		return s.setStandby(name, value, at)
	}
	switch key {
	case "ttl":
		return setInt(&s.ttl, value, 20, math.MaxInt32, at)
	case "loop_wait":
		return setInt(&s.loopWait, value, 1, math.MaxInt32, at)
	case "retry_timeout":
		return setInt(&s.retryTimeout, value, 3, math.MaxInt32, at)
	case "maximum_lag_on_failover":
		return setInt(&s.maxLag, value, 0, math.MaxInt64, at)
	case "synchronous_mode":
		s.synchronous = value == "true" || value == "on"
		return oneOf(value, at, "true", "false", "on", "off")
	case "synchronous_mode_strict":
		s.strict = value == "true" || value == "on"
		return oneOf(value, at, "true", "false", "on", "off")
	case "failsafe_mode":
		s.failsafe = new(value == "true" || value == "on")
		return oneOf(value, at, "true", "false", "on", "off")
	case "dcs":
		s.endpoints = value == "endpoints"
		return oneOf(value, at, "configmaps", "endpoints")
	case "scope":
		if problems := validation.IsDNS1123Subdomain(value); len(problems) > 0 {
			return field.Invalid(at, value, problems[0])
		}
		return nil
	case "bin_dir":
		if !path.IsAbs(value) {
			return field.Invalid(at, value, "must be an absolute path")
		}
		s.binDir = value
		return nil
	case "wal_volume":
		s.wal = value
		return nil
	default:
		return field.NotSupported(at, key, []string{
			"bin_dir", "dcs", "failsafe_mode", "loop_wait", "maximum_lag_on_failover", "pg_hba", serverPrefix + "*",
			"retry_timeout", "scope", slotsPrefix + "*", standbyPrefix + "*", "synchronous_mode", "synchronous_mode_strict", "ttl", "wal_volume",
		})
	}
}

var serverName = regexp.MustCompile(`^[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)*$`)

func (s *settings) setServer(name, value string, at *field.Path) *field.Error {
	if !serverName.MatchString(name) {
		return field.Invalid(at, name, "must be the name of a PostgreSQL parameter")
	}
	if rest, ok := strings.CutPrefix(name, "parameters."); ok {
		return field.Invalid(at, name, "write "+serverPrefix+rest)
	}
	if _, ok := s.server[name]; ok {
		return field.Duplicate(at, name)
	}
	s.server[name] = value

	// Patroni passes some parameters on the command line. If it rejects a value, it falls back to its
	// default or fails to start, so check those values here.
	atLeast := func(least int64) *field.Error { return setInt(new(int64), value, least, math.MaxInt32, at) }
	switch name {
	case "max_connections":
		return atLeast(25)
	case "max_locks_per_transaction":
		return atLeast(32)
	case "max_prepared_transactions":
		return atLeast(0)
	case "max_replication_slots":
		return atLeast(4)
	case "max_wal_senders":
		return atLeast(3)
	case "max_worker_processes":
		return atLeast(2)
	case "wal_level":
		return oneOf(value, at, "replica", "logical")
	case "wal_keep_size":
		if !walSize.MatchString(value) {
			return field.Invalid(at, value, "must be a size in MB, GB or TB, of 16MB or more")
		}
	case "cluster_name", "config_file", "data_directory", "hot_standby", "listen_addresses", "port",
		"primary_conninfo", "primary_slot_name", "synchronous_standby_names", "unix_socket_directories",
		"wal_keep_segments", "wal_log_hints", markerName:
		return field.Forbidden(at, "Patroni or its preset sets this parameter")
	case "pg_hba":
		return field.Forbidden(at, "write pg_hba, without "+serverPrefix)
	case "include", "include_dir", "include_if_exists", "pg_ident", "use_pg_rewind", "use_slots":
		return field.Forbidden(at, "this is not a parameter of PostgreSQL")
	}
	return nil
}

var walSize = regexp.MustCompile(`^((1[6-9]|[2-9][0-9]|[1-9][0-9]{2,8})(MB)?|[1-9][0-9]{0,5}[GT]B)$`)

func setInt(to *int64, value string, least, most int64, at *field.Path) *field.Error {
	n, err := strconv.ParseInt(value, 10, 64)
	// Patroni reads a leading zero as octal.
	if err != nil || strconv.FormatInt(n, 10) != value || n < least || n > most {
		return field.Invalid(at, value, fmt.Sprintf("must be a whole number from %d to %d", least, most))
	}
	*to = n
	return nil
}

func oneOf(value string, at *field.Path, allowed ...string) *field.Error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.NotSupported(at, value, allowed)
}

func validate(site ha.Site, at *field.Path) field.ErrorList {
	s, errs := parse(site.Component.Parameters, at.Child("parameters"))
	errs = slices.Concat(errs, s.validateStrict(site, at), s.validateHBA(at), s.validateTLS(site, at), s.validateBackups(site, at),
		s.validateSlots(site, at), s.validateStandby(at), s.validateWALVolume(site, at), validateOwn(site, at))

	// Each replica takes a slot and a sender, and a clone takes one more of each.
	for _, name := range []string{"max_replication_slots", "max_wal_senders"} {
		if size, limit := site.Component.Size(), s.replicationLimit(name); int(size) > limit && (!site.Component.OwnTemplate || s.server[name] != "") {
			errs = append(errs, field.Invalid(at.Child("replicas"), size,
				fmt.Sprintf("must not exceed the parameter %s%s, which is %d", serverPrefix, name, limit)))
		}
	}

	for i, p := range site.Component.Ports {
		for _, own := range containerPorts() {
			if p.Name == own.Name || p.Port == own.ContainerPort {
				errs = append(errs, field.Invalid(at.Child("ports").Index(i), p.Name,
					fmt.Sprintf("clashes with the engine's port %s (%d)", own.Name, own.ContainerPort)))
			}
		}
	}
	return errs
}

// replicationLimit returns max_replication_slots or max_wal_senders.
func (s settings) replicationLimit(name string) int {
	limit, err := strconv.Atoi(s.server[name])
	if err != nil {
		return 10 // Patroni's default
	}
	return limit
}

func (s settings) validateStrict(site ha.Site, at *field.Path) field.ErrorList {
	switch {
	case s.strict && !s.synchronous:
		return field.ErrorList{field.Required(at.Child("parameters").Key("synchronous_mode"), "synchronous_mode_strict does nothing without it")}
	case s.strict && site.Component.Size() < 2:
		return field.ErrorList{field.Invalid(at.Child("replicas"), site.Component.Size(), "must be at least 2, as synchronous_mode_strict lets no commit return without a replica")}
	}
	return nil
}
