package pgbouncer

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/pgwire"
	"github.com/ballast-k8s/ballast/plan"
)

const (
	// drainTime is how long open transactions get to end.
	drainTime = 2 * time.Second
	// pollInterval is how often the console is asked whether they have.
	pollInterval = 20 * time.Millisecond
)

// prepare marks every connection to the database, which PgBouncer then closes when its transaction ends. It leaves
// WAIT_CLOSE alone, as PAUSE returns too early for ever after that.
func prepare(ctx context.Context, c ha.Conn, member string) error {
	return drain(ctx, c, member, "RECONNECT", func(s server) bool { return s.active && s.marked })
}

func hold(ctx context.Context, c ha.Conn, member string) error {
	return drain(ctx, c, member, "PAUSE", func(s server) bool { return s.active })
}

// release leaves the RESUME to the start script.
func release(ctx context.Context, c ha.Conn, member string) error {
	return onConsole(ctx, c, member, func(conn *pgconn.PgConn) error { return conn.Exec(ctx, "RECONNECT").Close() })
}

// reload has PgBouncer read its certificate again. Connections stay open.
func reload(ctx context.Context, c ha.Conn, call plan.Call) error {
	return onConsole(ctx, c, call.Member, func(conn *pgconn.PgConn) error { return conn.Exec(ctx, "RELOAD").Close() })
}

func served(ctx context.Context, c ha.Conn, member string) ([]*x509.Certificate, error) {
	pod, err := c.Pod(member)
	if err != nil {
		return nil, err
	}
	certificate, err := pgwire.Served(ctx, c, pod)
	return []*x509.Certificate{certificate}, err
}

// drain sends a command, and waits until no connection to the database passes a test.
func drain(ctx context.Context, c ha.Conn, member, command string, open func(server) bool) error {
	return onConsole(ctx, c, member, func(conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, drainTime)
		defer cancel()
		err := conn.Exec(ctx, command).Close()
		if err == nil {
			err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
				all, err := servers(ctx, conn)
				return !slices.ContainsFunc(all, open), err
			})
		}
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("a client's transaction has been open for over %v", drainTime)
		}
		return err
	})
}

// server is a connection to the database.
type server struct{ active, marked bool }

func servers(ctx context.Context, conn *pgconn.PgConn) ([]server, error) {
	results, err := conn.Exec(ctx, "SHOW SERVERS").ReadAll()
	var all []server
	for _, result := range results {
		for _, row := range result.Rows {
			var s server
			for i, column := range result.FieldDescriptions[:min(len(row), len(result.FieldDescriptions))] {
				s.active = s.active || column.Name == "state" && string(row[i]) == "active"
				s.marked = s.marked || column.Name == "close_needed" && string(row[i]) == "1"
			}
			all = append(all, s)
		}
	}
	return all, err
}

// loginTime bounds a login, as the clients of the other members may be waiting.
const loginTime = 2 * time.Second

// onConsole logs in with whichever of the operator's passwords the member has.
func onConsole(ctx context.Context, c ha.Conn, member string, do func(*pgconn.PgConn) error) error {
	pod, err := c.Pod(member)
	if err != nil {
		return err
	}
	passwords, err := c.Passwords(ctx, c.Site.Names().InternalSecret(), adminPasswordKey)
	limited, cancel := context.WithTimeout(ctx, loginTime)
	defer cancel()
	for _, password := range lo.Ternary(err == nil, passwords, nil) {
		var conn *pgconn.PgConn
		if conn, err = pgwire.Connect(limited, c, pod, pgwire.Login{Database: "pgbouncer", User: admin, Password: password}, nil); err == nil {
			err = do(conn)
			_ = conn.Close(ctx)
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", member, err)
	}
	return nil
}
