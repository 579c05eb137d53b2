package patroni

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/pgwire"
)

// serverState is what a server says of its settings, with Patroni's own view of them.
type serverState struct {
	// Marker is the value of markerName that is in effect.
	Marker string `json:"marker"`
	// File holds the lines of the configuration files, in the order in which they are read.
	File []fileLine `json:"file"`
	// PendingRestart names the parameters that wait for a restart.
	PendingRestart []string `json:"pending_restart"`
	HBAErrors      []string `json:"hba_errors"`
	Slots          []slot   `json:"slots"`
	Databases      []string `json:"databases"`
	InRecovery     bool     `json:"in_recovery"`
	// Receiving means that the server streams WAL from another.
	Receiving bool `json:"receiving"`

	// definitions are read only if a parameter of the spec is missing from the files.
	definitions map[string]definition
	// config is read only from the leader.
	config liveConfig
	// replicationRefused means that the replication role's password does not work.
	replicationRefused bool
	// archive is read only from a leader that is backed up.
	archive *ha.Archive
}

// fileLine is a row of pg_file_settings.
type fileLine struct {
	Name  string `json:"name"`
	Value string `json:"setting"`
	// Altered means that ALTER SYSTEM wrote the line.
	Altered bool `json:"altered"`
	// Error is empty for a line that only waits for a restart.
	Error string `json:"error"`
}

// definition is a row of pg_settings.
type definition struct {
	Type   string   `json:"vartype"`
	Unit   string   `json:"unit"`
	Values []string `json:"enumvals"`
	Min    string   `json:"min_val"`
	Max    string   `json:"max_val"`
}

// liveConfig is the part of Patroni's dynamic configuration that an inspection needs.
type liveConfig struct {
	Slots       map[string]json.RawMessage `json:"slots"`
	IgnoreSlots []slot                     `json:"ignore_slots"`
	Standby     map[string]json.RawMessage `json:"standby_cluster"`
}

// The queries hold nothing from the spec, and change nothing. Patroni writes postgresql.conf, and keeps what
// initdb wrote in postgresql.base.conf.
const (
	stateQuery = `SELECT json_build_object(
  'marker', current_setting('` + markerName + `', true),
  'file', (SELECT json_agg(json_build_object('name', lower(f.name), 'setting', f.setting, 'altered', f.sourcefile LIKE '%/postgresql.auto.conf',
      'error', CASE WHEN s.pending_restart THEN NULL ELSE f.error END) ORDER BY f.seqno)
    FROM pg_file_settings f LEFT JOIN pg_settings s ON lower(s.name) = lower(f.name) WHERE f.sourcefile NOT LIKE '%/postgresql.base.conf'),
  'pending_restart', (SELECT json_agg(lower(name)) FROM pg_settings WHERE pending_restart),
  'hba_errors', (SELECT json_agg(error) FROM pg_hba_file_rules WHERE error IS NOT NULL),
  'slots', (SELECT json_agg(json_build_object('name', slot_name, 'type', slot_type, 'database', database, 'plugin', plugin) ORDER BY slot_name)
    FROM pg_replication_slots WHERE NOT temporary),
  'databases', (SELECT json_agg(datname) FROM pg_database),
  'in_recovery', pg_is_in_recovery(),
  'receiving', EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'))`
	definitionsQuery = `SELECT json_object_agg(lower(name),
  json_build_object('vartype', vartype, 'unit', unit, 'enumvals', enumvals, 'min_val', min_val, 'max_val', max_val)) FROM pg_settings`
)

// logins are the credentials that the members were given.
type logins struct{ username, password, replicationPassword string }

func readLogins(ctx context.Context, c ha.Conn) (l logins, err error) {
	var errs [3]error
	l.username, errs[0] = c.Secret(ctx, c.Site.CredentialsSecret(), corev1.BasicAuthUsernameKey)
	l.password, errs[1] = c.Secret(ctx, c.Site.CredentialsSecret(), corev1.BasicAuthPasswordKey)
	l.replicationPassword, errs[2] = c.Secret(ctx, c.Site.Names().InternalSecret(), replicationPasswordKey)
	return l, cmp.Or(errs[:]...)
}

// readServer logs in to a member's PostgreSQL as the superuser, and to the leader's as a replica too.
func readServer(ctx context.Context, c ha.Conn, pod *corev1.Pod, l logins, leads bool) (server serverState, err error) {
	conn, err := connect(ctx, c, pod, l.username, l.password, map[string]string{"search_path": "pg_catalog"})
	if err != nil {
		return server, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := query(ctx, conn, stateQuery, &server); err != nil {
		return server, err
	}
	if len(server.unwritten(settingsOf(c.Site))) > 0 {
		if err := query(ctx, conn, definitionsQuery, &server.definitions); err != nil {
			return server, err
		}
	}
	if !leads {
		return server, nil
	}
	if backup := c.Site.Component.Backup; backup != nil {
		if server.archive, err = readArchive(ctx, conn, backup.Interval()); err != nil {
			return server, err
		}
	}
	replica, err := connect(ctx, c, pod, replicationUser, l.replicationPassword, map[string]string{"replication": "true"})
	if server.replicationRefused = wrongPassword(err); err == nil {
		_ = replica.Close(ctx)
	}
	server.config, err = fetch[liveConfig](ctx, c, pod.Name, "/config")
	return server, err
}

func connect(ctx context.Context, c ha.Conn, pod *corev1.Pod, user, password string, parameters map[string]string) (*pgconn.PgConn, error) {
	return pgwire.Connect(ctx, c, pod, pgwire.Login{Database: "postgres", User: user, Password: password}, parameters)
}

func wrongPassword(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == "28P01"
}

// query runs a statement that returns one JSON value.
func query[T any](ctx context.Context, conn *pgconn.PgConn, statement string, into *T) error {
	results, err := conn.Exec(ctx, statement).ReadAll()
	if err != nil {
		return err
	}
	if len(results) != 1 || len(results[0].Rows) != 1 || len(results[0].Rows[0]) != 1 {
		return errors.New("the server did not answer with one value")
	}
	return json.Unmarshal(results[0].Rows[0][0], into)
}
