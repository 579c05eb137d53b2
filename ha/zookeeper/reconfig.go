package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	sessionTimeout = 10 * time.Second
	statusTimeout  = 2 * time.Second
)

// join gives a member its vote once it has copied the data. Before that, it would raise the quorum
// and be unable to help reach it.
func join(ctx context.Context, c ha.Conn, call plan.Call) error {
	ordinal, err := ordinalOf(c, call.Member)
	if err != nil {
		return err
	}
	if _, err := briefStatus(ctx, c, call.Member); err != nil {
		if starting(c, call.Member) {
			return nil // it is asked again, and there is nothing to report
		}
		return err
	}
	return reconfigure(ctx, c, serverID(ordinal), serverLine(c.Site.Names(), ordinal))
}

// leave may remove the leader, which then names its successor.
func leave(ctx context.Context, c ha.Conn, call plan.Call) error {
	ordinal, err := ordinalOf(c, call.Member)
	if err != nil {
		return err
	}
	return reconfigure(ctx, c, serverID(ordinal), "")
}

func ordinalOf(c ha.Conn, member string) (int32, error) {
	prefix, ordinal, ok := topology.Ordinal(member)
	if !ok || prefix != c.Site.Names().Workload() {
		return 0, fmt.Errorf("%q is no member of %s", member, c.Site.Names().Workload())
	}
	return ordinal, nil
}

func starting(c ha.Conn, member string) bool {
	for _, pod := range c.Pods {
		if pod.Name == member {
			return !ha.MemberOf(pod).Ready
		}
	}
	return false
}

// briefStatus keeps one silent member from using up the time of a whole call.
func briefStatus(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return status(ctx, c, member)
}

func findLeader(ctx context.Context, c ha.Conn) (string, error) {
	errs := []error{errors.New("no member leads")}
	for _, pod := range c.Pods {
		r, err := briefStatus(ctx, c, pod.Name)
		if r.Role == ha.Primary {
			return pod.Name, nil
		}
		errs = append(errs, err)
	}
	return "", errors.Join(errs...)
}

// reconfigure gives a server a line, or takes it away. It sends the whole list: for an increment,
// the leader would compare the new address with those that it remembers, and refuse a reused one.
// The version makes a late or repeated request fail.
func reconfigure(ctx context.Context, c ha.Conn, id int64, line string) error {
	password, err := c.Secret(ctx, c.Site.Names().InternalSecret(), superPasswordKey)
	if err != nil {
		return err
	}
	leader, err := findLeader(ctx, c)
	if err != nil {
		return err
	}
	err = inSession(ctx, c, leader, func(session *zk.Conn) error {
		if err := session.AddAuth("digest", []byte(superuser+":"+password)); err != nil {
			return err
		}
		text, _, err := session.Get("/zookeeper/config")
		if err != nil {
			return err
		}
		m, err := parseMembership(string(text))
		if err != nil || m.servers[id] == line {
			return err
		}
		_, err = session.Reconfig(m.with(id, line), m.version)
		return err
	})
	if err != nil {
		return fmt.Errorf("have %s reconfigure server %d: %w", leader, id, err)
	}
	return nil
}

// inSession ends the session with the context, which the client itself does not take.
func inSession(ctx context.Context, c ha.Conn, member string, use func(*zk.Conn) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connect := func(string, string, time.Duration) (net.Conn, error) {
		conn, err := dial(ctx, c, member)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	session, _, err := zk.Connect([]string{member}, sessionTimeout,
		zk.WithDialer(connect), zk.WithHostProvider(&oneHost{}), zk.WithLogger(silent{}), zk.WithMaxBufferSize(maxAnswer))
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, session.Close)()
	if err := use(session); err != nil {
		return cause(ctx, err)
	}
	return nil
}

// oneHost keeps the client from looking the member up in DNS.
type oneHost struct {
	address string
	tried   bool
}

func (h *oneHost) Init(addresses []string) error { h.address = addresses[0]; return nil }
func (*oneHost) Len() int                        { return 1 }
func (*oneHost) Connected()                      {}

// Next calls each attempt but the first a retry, upon which the client fails its requests and pauses.
func (h *oneHost) Next() (address string, retry bool) {
	retry, h.tried = h.tried, true
	return h.address, retry
}

type silent struct{}

func (silent) Printf(string, ...any) {}
