package patroni

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

const hbaPath = "postgresql/pg_hba"

// defaultHBA is pg_hba.conf while the spec gives no lines. It is a part of the pod template, where it
// overrides the dynamic configuration. So the first lines that a spec gives take a rollout, and later edits none.
func defaultHBA() []string {
	return []string{
		"local all all trust",
		"local replication all trust",
		"host all all all scram-sha-256",
		"host replication " + replicationUser + " all scram-sha-256",
	}
}

// allHBA puts the user's lines after those that Patroni and replication need, as the first line that matches
// decides, and before the one that admits everyone who has a password.
func (s settings) allHBA() []string {
	own := defaultHBA()
	return slices.Concat(own[:2], own[3:], s.hba, own[2:3])
}

// setHBA takes a list of lines, or a text of several.
func (s *settings) setHBA(value string, at *field.Path) *field.Error {
	lines := strings.Split(value, "\n")
	if strings.HasPrefix(value, "[") && json.Unmarshal([]byte(value), &lines) != nil {
		return field.Invalid(at, value, "must be a list of lines of pg_hba.conf")
	}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if fault := hbaFault(line); fault != "" {
			return field.Invalid(at, line, fault)
		}
		s.hba = append(s.hba, line)
	}
	return nil
}

var (
	// hbaField is one column of a line: a list of words or quoted texts.
	hbaField = regexp.MustCompile(`(?:"[^"]*"|,\s*|[^\s",])+`)
	hbaType  = regexp.MustCompile(`^host((no)?(ssl|gssenc))?$`)
	hbaAuth  = regexp.MustCompile(`^(trust|reject|scram-sha-256|md5|password|gss|ident|ldap|radius|cert|pam|oauth)$`)
)

// hbaFault finds the usual mistakes in a line, because PostgreSQL does not start with one in the file.
func hbaFault(line string) string {
	fields := hbaField.FindAllString(line, -1)
	switch {
	case strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) || strings.HasSuffix(line, `\`):
		return "must be one line, without control characters"
	case len(fields) > 0 && fields[0] == "local":
		return "would never match, as the socket inside the container is trusted"
	case len(fields) < 5 || !hbaType.MatchString(fields[0]):
		return "must be of the form: host|hostssl|hostnossl DATABASE USER ADDRESS METHOD [OPTIONS]"
	}
	address, method := fields[3], fields[4]
	if _, err := netip.ParseAddr(address); err == nil {
		if _, err := netip.ParseAddr(method); err != nil || len(fields) < 6 {
			return "the address needs a prefix length, such as /32"
		}
		method = fields[5]
	}
	if _, err := netip.ParsePrefix(address); err != nil && strings.Contains(address, "/") {
		return fmt.Sprintf("%q is not a range of addresses, such as 10.0.0.0/8", address)
	}
	if !hbaAuth.MatchString(method) {
		return fmt.Sprintf("%q is not a method, such as scram-sha-256, cert or reject", method)
	}
	return ""
}

func (s settings) validateHBA(at *field.Path) field.ErrorList {
	if len(s.hba) > 0 && s.server["hba_file"] != "" {
		return field.ErrorList{field.Forbidden(at.Child("parameters").Key("pg_hba"), "is not read while "+serverPrefix+"hba_file is set")}
	}
	return nil
}

// hbaFindings reports lines that the server refuses, and a file that it does not read again.
func hbaFindings(site ha.Site, s settings, server serverState) []ha.Finding {
	var findings []ha.Finding
	for _, fault := range server.HBAErrors {
		findings = append(findings, ignored(site, "pg_hba", "has a line that PostgreSQL refuses: "+fault,
			"Correct it now: a running server keeps its old rules, and one that restarts does not come up."))
	}
	if slices.ContainsFunc(site.Component.Files, func(f topology.File) bool { return f.Live && f.Path == s.server["hba_file"] }) {
		findings = append(findings, ignored(site, serverPrefix+"hba_file", "names a live file, and PostgreSQL does not notice when that changes",
			"Give the lines in the parameter pg_hba instead. Or take live off the file, so that a change restarts the members."))
	}
	return findings
}
