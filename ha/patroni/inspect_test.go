package patroni

import (
	"encoding/json"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func siteWith(parameters topology.Parameters) ha.Site {
	return ha.Site{Cluster: "shop", Component: topology.Component{
		Name: "postgres", Replicas: new(int32(3)), Parameters: parameters, Files: []topology.File{{Path: "/hba/pg_hba.conf", Live: true}},
	}}
}

// serverOf is a server that has been given the site's parameters, and answers with the fields of a JSON object.
func serverOf(t *testing.T, site ha.Site, fields string) serverState {
	t.Helper()
	server := serverState{Marker: markerOf(site), definitions: map[string]definition{
		"shared_buffers": {Type: "integer", Unit: "8kB"}, "work_mem": {Type: "integer", Unit: "kB", Min: "64", Max: "2147483647"},
		"max_connections": {Type: "integer"}, "lock_timeout": {Type: "integer", Unit: "ms"}, "jit": {Type: "bool"},
		"log_statement": {Type: "enum", Values: []string{"none", "ddl", "mod", "all"}}, "timezone": {Type: "string"},
	}}
	if err := errors.Join(json.Unmarshal([]byte(fields), &server), json.Unmarshal([]byte(fields), &struct{ Config *liveConfig }{&server.config})); err != nil {
		t.Fatal(err)
	}
	server.File = append(server.File, fileLine{Name: markerName, Value: markerOf(site)})
	return server
}

func TestFindings(t *testing.T) {
	type parameters = topology.Parameters
	const slot = `"slots": [{"name": "shop_postgres_1", "type": "physical"}, {"name": "cdc", "type": "logical", "database": "shop", "plugin": "pgoutput"}]`
	for _, c := range []struct {
		parameters   parameters
		server, want string
	}{
		{parameters{"postgresql.work_mem": "16MB"}, `{"file": [{"name": "work_mem", "setting": "16MB"}]}`, ""},
		{parameters{"postgresql.shared_buffers": "1Gi"}, `{}`, `postgresql.shared_buffers of postgres is ignored: PostgreSQL has no unit "Gi" for it. Write 1GB.`},
		{parameters{"postgresql.work_mem": "16mb"}, `{}`, "Write 16MB."},
		{parameters{"postgresql.lock_timeout": "5m"}, `{}`, "Write 5min."},
		{parameters{"postgresql.max_conections": "200"}, `{}`, "has none of that name. Write max_connections."},
		{parameters{"postgresql.jit": "enabled"}, `{}`, "Write on or off."},
		{parameters{"postgresql.log_statement": "nome"}, `{}`, "Write none."},
		{parameters{"postgresql.work_mem": "1"}, `{"file": [{"name": "work_mem", "setting": "64"}]}`, `is "1", but runs as "64". Write a number from 64`},
		{parameters{"postgresql.TimeZone": "Mars"}, `{"file": [{"name": "timezone", "setting": "Mars", "error": "setting could not be applied"}]}`, "may not come up"},
		{
			parameters{"postgresql.jit": "on"}, `{"file": [{"name": "jit", "setting": "on"}, {"name": "jit", "setting": "off", "altered": true}]}`,
			"`ALTER SYSTEM RESET jit`",
		},
		{parameters{"postgresql.restore_command": "true", "postgresql.max_connections": "50"}, `{}`, ""},
		{nil, `{"hba_errors": ["hostssl record cannot match because SSL is disabled"]}`, "SSL is disabled"},
		{parameters{"postgresql.hba_file": "/hba/pg_hba.conf"}, `{"file": [{"name": "hba_file", "setting": "/hba/pg_hba.conf"}]}`, "the parameter pg_hba instead"},
		{nil, `{` + slot + `}`, `set the parameter slots.cdc to {database: "shop", plugin: "pgoutput"}`},
		{nil, `{` + slot + `, "config": {"ignore_slots": [{"plugin": "pgoutput"}]}}`, ""},
		{nil, `{"config": {"slots": {"cdc": {}}}, ` + slot + `}`, ""},
		{parameters{"slots.cdc.database": "shop", "slots.cdc.plugin": "pgoutput"}, `{` + slot + `, "databases": ["shop"]}`, ""},
		{parameters{"slots.cdc.database": "shop", "slots.cdc.plugin": "pgoutput"}, `{}`, `"shop", which does not exist`},
		{parameters{"standby_cluster.host": "far"}, `{}`, "has taken writes of its own"},
	} {
		site := siteWith(c.parameters)
		found := judge(site, status{}, status{}, serverOf(t, site, c.server))
		var said []string
		for _, f := range found.Findings {
			said = append(said, f.Message+". "+f.Remedy)
		}
		if found.Pending || len(said) != min(len(c.want), 1) || !strings.Contains(strings.Join(said, ""), c.want) {
			t.Errorf("%v on %s: pending is %t, and the findings are %q; want %q", c.parameters, c.server, found.Pending, said, c.want)
		}
	}
}

func TestParametersArePendingUntilTheServerShowsThem(t *testing.T) {
	synchronous := status{Streams: []stream{{SyncState: "sync"}}}
	for name, c := range map[string]struct {
		parameters      topology.Parameters
		server          string
		live, published status
		pending         bool
	}{
		"written, and not reloaded":      {server: `{"marker": "old"}`, pending: true},
		"a restart that no object shows": {server: `{"pending_restart": ["shared_buffers"]}`, pending: true},
		"a restart that is published":    {server: `{"pending_restart": ["shared_buffers"]}`, published: status{PendingRestart: true}},
		"a slot to come":                 {parameters: topology.Parameters{"slots.dr.type": "physical"}, server: `{}`, pending: true},
		"no synchronous standby yet":     {parameters: topology.Parameters{"synchronous_mode": "on"}, server: `{}`, pending: true},
		"a synchronous standby":          {parameters: topology.Parameters{"synchronous_mode": "on"}, server: `{}`, live: synchronous},
		"a promotion to come":            {server: `{"in_recovery": true}`, live: status{Role: standbyLeader}, pending: true},
	} {
		site := siteWith(c.parameters)
		if got := judge(site, c.live, c.published, serverOf(t, site, c.server)); got.Pending != c.pending {
			t.Errorf("%s: got %+v", name, got)
		}
	}

	edited := siteWith(topology.Parameters{"postgresql.work_mem": "16MB"})
	if got := judge(edited, status{}, status{}, serverOf(t, siteWith(nil), `{}`)); !got.Pending || len(got.Findings) > 0 {
		t.Errorf("before Patroni has read an edit: got %+v", got)
	}
}

func TestOnlyALastingFailureToLogInIsReported(t *testing.T) {
	for reason, err := range map[plan.Reason]error{
		plan.CredentialsChanged: &pgconn.PgError{Code: "28P01"},
		plan.ProbeFailed:        &net.OpError{Op: "dial", Err: errors.New("refused")},
	} {
		synctest.Test(t, func(t *testing.T) {
			var all inspections
			for range failureTime / time.Second {
				if all.fail(siteWith(nil), err); all.last != nil {
					t.Fatalf("%v was reported at once", err)
				}
				time.Sleep(time.Second)
			}
			if all.fail(siteWith(nil), err); all.last == nil || all.last.Pending || all.last.Findings[0].Reason != reason {
				t.Errorf("%v gives %+v", err, all.last)
			}
		})
	}
}
