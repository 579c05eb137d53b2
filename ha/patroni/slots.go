package patroni

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

const (
	slotsPrefix = "slots."
	slotsPath   = "slots" + pathSeparator
)

// slot is a replication slot, as the spec, Patroni or PostgreSQL describes it.
type slot struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Database string `json:"database"`
	Plugin   string `json:"plugin"`
}

func (s slot) logical() bool { return s.Type != "physical" }

// slotName is the name that Patroni gives to a member's slot.
func slotName(member string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(member)
}

// isMemberSlot reports whether a slot has the name of any member's, present or not.
func isMemberSlot(site ha.Site, name string) bool {
	ordinal, found := strings.CutPrefix(name, slotName(site.Names().Workload())+"_")
	_, err := strconv.Atoi(ordinal)
	return found && err == nil
}

var validSlotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

const slotNameRule = "a slot's name must be up to 63 lower-case letters, digits and underscores"

func (s *settings) setSlot(key, value string, at *field.Path) *field.Error {
	name, property, _ := strings.Cut(key, ".")
	if !validSlotName.MatchString(name) {
		return field.Invalid(at, name, slotNameRule)
	}
	declared := s.slots[name]
	switch property {
	case "database":
		declared.Database = value
	case "plugin":
		declared.Plugin = value
	case "type":
		if declared.Type = value; value != "logical" && value != "physical" {
			return oneOf(value, at, "logical", "physical")
		}
	default:
		return field.NotSupported(at, property, []string{"database", "plugin", "type"})
	}
	s.slots[name] = declared
	return nil
}

func (s settings) validateSlots(site ha.Site, at *field.Path) (errs field.ErrorList) {
	at = at.Child("parameters")
	for _, name := range slices.Sorted(maps.Keys(s.slots)) {
		switch declared, key := s.slots[name], at.Key(slotsPrefix+name); {
		case isMemberSlot(site, name):
			errs = append(errs, field.Invalid(key, name, "is the name of a member's own slot"))
		case !declared.logical() && declared.Database+declared.Plugin != "":
			errs = append(errs, field.Forbidden(key, "a physical slot has no database or plugin"))
		case declared.logical() && (declared.Database == "" || declared.Plugin == ""):
			errs = append(errs, field.Required(key, "a logical slot needs a database and a plugin, such as pgoutput"))
		case declared.logical() && len(s.standby) > 0:
			errs = append(errs, field.Forbidden(key, "Patroni keeps no logical slot in a standby cluster"))
		case declared.logical() && s.server["wal_level"] != "logical":
			errs = append(errs, field.Invalid(key, name, "a logical slot needs the parameter "+serverPrefix+"wal_level: logical"))
		}
	}
	if needed, limit := int(site.Component.Size())+len(s.slots), s.replicationLimit("max_replication_slots"); len(s.slots) > 0 && needed > limit {
		errs = append(errs, field.Invalid(at.Key(serverPrefix+"max_replication_slots"), limit, fmt.Sprintf("must be at least %d, for the members and the declared slots", needed)))
	}
	return errs
}

// addSlots adds the declared slots, and makes the members' permanent. Otherwise Patroni drops the slot of a
// member that has no pod. A primary that runs alone, as it does in every stop and start, would then
// recycle the WAL that its replicas need.
func addSlots(config map[string]any, site ha.Site, s settings) {
	for _, member := range memberNames(site) {
		config[slotsPath+slotName(member)+"/type"] = "physical"
	}
	for name, declared := range s.slots {
		config[slotsPath+name+"/type"] = cmp.Or(declared.Type, "logical")
		if declared.logical() {
			config[slotsPath+name+"/database"], config[slotsPath+name+"/plugin"] = declared.Database, declared.Plugin
		}
	}
}

// keeps reports whether Patroni's dynamic configuration has it keep a slot, which a person may also have asked for
// with patronictl.
func (c liveConfig) keeps(found slot) bool {
	_, permanent := c.Slots[found.Name]
	return permanent || slices.ContainsFunc(c.IgnoreSlots, func(rule slot) bool {
		return found == slot{cmp.Or(rule.Name, found.Name), cmp.Or(rule.Type, found.Type), cmp.Or(rule.Database, found.Database), cmp.Or(rule.Plugin, found.Plugin)}
	})
}

// slotFindings reports the slots that Patroni will drop or cannot create. missing says that it has yet to create one.
func slotFindings(site ha.Site, s settings, server serverState) (findings []ha.Finding, missing bool) {
	for _, found := range server.Slots {
		if _, declared := s.slots[found.Name]; declared || isMemberSlot(site, found.Name) || server.config.keeps(found) || server.InRecovery {
			continue
		}
		declaration := lo.Ternary(found.logical(), fmt.Sprintf("{database: %q, plugin: %q}", found.Database, found.Plugin), "{type: physical}")
		findings = append(findings, ha.Finding{
			Reason:  plan.Undeclared,
			Message: fmt.Sprintf("the replication slot %s of %s is not in the spec, so it is dropped when the primary next restarts or moves", found.Name, site.Component.Name),
			Remedy:  fmt.Sprintf("To keep it, set the parameter %s%s to %s.", slotsPrefix, found.Name, declaration),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(s.slots)) {
		switch declared := s.slots[name]; {
		case declared.logical() && !slices.Contains(server.Databases, declared.Database):
			findings = append(findings, ignored(site, slotsPrefix+name, fmt.Sprintf("names the database %q, which does not exist", declared.Database),
				"Create the database, and Patroni creates the slot."))
		case !declared.logical() && server.InRecovery: // Patroni 3.0 keeps those on the primary alone
		case !slices.ContainsFunc(server.Slots, func(found slot) bool { return found.Name == name }):
			missing = true
		}
	}
	return findings, missing
}
