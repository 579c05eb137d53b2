package patroni

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// judge compares a server with the spec. live is the member's status from its REST API, and published the one in
// its pod's annotation.
func judge(site ha.Site, live, published status, server serverState) *ha.Inspection {
	s := settingsOf(site)
	written, _ := server.line(markerName, false)
	current := written.Value == markerOf(site)
	findings, slotMissing := slotFindings(site, s, server)
	findings = slices.Concat(serverFindings(site, s, server, current), hbaFindings(site, s, server), findings, standbyFindings(site, s, live, server))
	if server.replicationRefused {
		findings = append(findings, passwordRefused(site, site.Names().InternalSecret(), "the role "+replicationUser, "replication"))
	}

	// A server applies nothing from a file with an unknown name in it.
	reloaded := server.Marker == written.Value || slices.ContainsFunc(server.File, func(line fileLine) bool { return line.Error != "" })
	restartUnpublished := !published.PendingRestart && (live.PendingRestart || slices.ContainsFunc(server.PendingRestart, func(name string) bool { return !isForRecovery(name) }))
	unpromoted := live.Role == standbyLeader && len(s.standby) == 0 && len(server.config.Standby) == 0
	waitsForNobody := s.synchronous && site.Component.Size() > 1 && !server.InRecovery &&
		!slices.ContainsFunc(live.Streams, func(row stream) bool { return row.SyncState == "sync" })
	return &ha.Inspection{
		Parameters: site.Component.Parameters, Findings: findings, Archive: server.archive,
		Pending: !current || !reloaded || restartUnpublished || slotMissing || unpromoted || waitsForNobody,
	}
}

// ignored is the finding about one parameter. problem completes a sentence that begins with its name.
func ignored(site ha.Site, parameter, problem, remedy string) ha.Finding {
	return ha.Finding{Reason: plan.SettingIgnored, Message: fmt.Sprintf("the parameter %s of %s %s", parameter, site.Component.Name, problem), Remedy: remedy}
}

func passwordRefused(site ha.Site, secret, role, user string) ha.Finding {
	return ha.Finding{
		Reason:  plan.CredentialsChanged,
		Message: fmt.Sprintf("the PostgreSQL of %s refuses the password of %s that is in Secret/%s, so %s fails once a member restarts", site.Component.Name, role, secret, user),
		Remedy:  "Put the old password back in the Secret. Or give the role the Secret's, with ALTER ROLE on the primary, and then restart the members. A rebuild does not help.",
	}
}

// line returns the last line that sets a parameter, in Patroni's file or else in that of ALTER SYSTEM.
func (server serverState) line(name string, altered bool) (fileLine, bool) {
	line, _, found := lo.FindLastIndexOf(server.File, func(line fileLine) bool { return line.Name == name && line.Altered == altered })
	return line, found
}

// unwritten returns the spec's parameters that are not in Patroni's file as they were given.
func (server serverState) unwritten(s settings) []string {
	return lo.Filter(slices.Sorted(maps.Keys(s.server)), func(name string, _ int) bool {
		line, found := server.line(name, false)
		return !isAdjusted(name, line) && (!found || line.Value != s.server[name])
	})
}

// isAdjusted reports whether Patroni, or a switchover, has a reason of its own to write a parameter differently.
func isAdjusted(name string, line fileLine) bool {
	switch name {
	case "max_connections", "max_locks_per_transaction", "max_prepared_transactions", "max_wal_senders", "max_worker_processes":
		return true // a replica starts with no less than its primary has
	case "wal_sender_timeout":
		return line.Value == senderTimeout
	}
	return isForRecovery(name)
}

// isForRecovery reports whether Patroni writes a parameter on replicas alone, and restarts them for it by itself.
func isForRecovery(name string) bool {
	return strings.HasPrefix(name, "recovery_target") || slices.Contains([]string{
		"archive_cleanup_command", "primary_conninfo", "primary_slot_name", "promote_trigger_file", "recovery_end_command",
		"recovery_min_apply_delay", "restore_command",
	}, name)
}

// serverFindings reports the parameters that Patroni has dropped or changed, or that PostgreSQL refuses or overrides.
// current says that Patroni has written the present ones. Until then, only a cause that is certain counts.
func serverFindings(site ha.Site, s settings, server serverState, current bool) (findings []ha.Finding) {
	unwritten := server.unwritten(s)
	for _, name := range slices.Sorted(maps.Keys(s.server)) {
		value := s.server[name]
		report := func(problem, remedy string) {
			findings = append(findings, ignored(site, serverPrefix+name, problem, remedy))
		}
		line, found := server.line(name, false)
		override, overridden := server.line(name, true)
		dropped := slices.Contains(unwritten, name)
		switch cause, remedy := mistake(name, value, server.definitions); {
		case dropped && cause != "":
			report("is ignored: "+cause, remedy)
		case dropped && !current:
		case dropped && found:
			report(fmt.Sprintf("is %q, but runs as %q", value, line.Value), rangeOf(server.definitions[name]))
		case dropped:
			report(fmt.Sprintf("is ignored: Patroni does not accept %q for it", value), "Patroni's log says why. Correct it, or remove it.")
		case line.Error != "" && line.Value == value:
			report(fmt.Sprintf("is %q, which PostgreSQL refuses (%s)", value, line.Error), "Correct it now: a server that restarts with it may not come up. Its log says more.")
		case overridden && override.Value != value:
			report(fmt.Sprintf("is overridden by ALTER SYSTEM, with %q", override.Value), "Run `ALTER SYSTEM RESET "+name+"` and `SELECT pg_reload_conf()` on each member.")
		}
	}
	return findings
}
