package pgbouncer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/pgwire"
	"github.com/ballast-k8s/ballast/topology"
)

// holdParameter is Ballast's own. All others are PgBouncer's.
const holdParameter = "hold"

// authQuery runs as a superuser in the client's database, whose owner chooses the search path. So it names the schema of
// everything, operators too.
const authQuery = "SELECT usename, CASE WHEN valuntil OPERATOR(pg_catalog.<) pg_catalog.now() THEN NULL ELSE passwd END " +
	"FROM pg_catalog.pg_shadow WHERE usename OPERATOR(pg_catalog.=) $1"

// defaults are the settings that a parameter replaces.
func defaults() map[string]string {
	return map[string]string{
		"pool_mode": "transaction", "max_client_conn": "1000", "auth_query": authQuery,
		"ignore_startup_parameters": "extra_float_digits", "log_connections": "0", "log_disconnections": "0",
		// For this long after a failed login, PgBouncer turns clients away. Its own default is 15 seconds.
		"server_login_retry": "1",
	}
}

// fixed are the settings that the start script and the operator rely on.
func fixed(mode ha.TLSMode) map[string]string {
	settings := map[string]string{
		"listen_addr": "*", "listen_port": strconv.Itoa(pgwire.Port), "unix_socket_dir": "",
		"auth_type": "scram-sha-256", "auth_file": usersFile, "admin_users": admin,
	}
	if mode != "" {
		settings["client_tls_sslmode"] = lo.Ternary(mode == ha.TLSRequired, "require", "prefer")
		settings["client_tls_cert_file"], settings["client_tls_key_file"] = ha.CertificateFile, ha.KeyFile
		settings["client_tls_ca_file"] = ha.CAFile // or it needs the system's, although it asks no client for a certificate
	}
	return settings
}

// config returns the lines of the section [pgbouncer].
func config(site ha.Site) string {
	settings := lo.Assign(defaults(), lo.OmitByKeys(site.Component.Parameters, []string{holdParameter}), fixed(site.TLS))
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, name+" = "+settings[name])
	}
	return strings.Join(lines, "\n")
}

// holdsClients is false in session mode, where a pause waits for every client to disconnect.
func holdsClients(c topology.Component) bool {
	return c.Parameters["pool_mode"] != "session" && c.Parameters[holdParameter] != "false"
}

var settingName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func validate(site ha.Site, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	c := site.Component
	switch {
	case len(c.DependsOn) == 0:
		errs = append(errs, field.Required(at.Child("dependsOn"), "its first entry names the PostgreSQL to connect to"))
	case loginSecret(site) == "":
		errs = append(errs, field.Required(at.Child("credentialsSecret"),
			fmt.Sprintf("%s has none, and the pooler needs a user that can look up the others' passwords", c.DependsOn[0])))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		if err := validateParameter(name, c.Parameters[name], at.Child("parameters").Key(name)); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

func validateParameter(name, value string, at *field.Path) *field.Error {
	choices := map[string][]string{holdParameter: {"true", "false"}, "pool_mode": {"transaction", "session", "statement"}}[name]
	switch {
	case !settingName.MatchString(name):
		return field.Invalid(at, name, "must be the name of a setting of PgBouncer")
	case strings.ContainsFunc(value, unicode.IsControl):
		return field.Invalid(at, value, "must be one line, without control characters")
	case choices != nil && !slices.Contains(choices, value):
		return field.NotSupported(at, value, choices)
	case lo.HasKey(fixed(ha.TLSRequired), name), slices.Contains([]string{"auth_user", "conffile", "logfile", "pidfile", "syslog", "user"}, name):
		return field.Forbidden(at, "the preset or the field tls decides it")
	}
	return nil
}
