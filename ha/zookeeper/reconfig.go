package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	sessionTimeout = 10 * time.Second
	statusTimeout  = 2 * time.Second
)

// join gives a member its vote once it has copied the data. Any earlier, the member would raise the
// quorum size without being able to vote.
func join(ctx context.Context, c ha.Conn, call plan.Call) error {
	ordinal, err := ordinalOf(c, call.Member)
	if err != nil {
		return err
	}
	if _, err := statusWithTimeout(ctx, c, call.Member); err != nil {
		if starting(c, call.Member) {
			return nil // it is asked again, and there is nothing to report
		}
		return err
	}
	return reconfigure(ctx, c, serverID(ordinal), serverLine(c.Site.Names(), ordinal))
}

// leave removes a member from the ensemble. If that is the leader, it names its own successor.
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
		return 0, fmt.Errorf("%q is not a member of %s", member, c.Site.Names().Workload())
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

// statusWithTimeout keeps one unresponsive member from using up the deadline of a whole call.
func statusWithTimeout(ctx context.Context, c ha.Conn, member string) (serverStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return status(ctx, c, member)
}

func findLeader(ctx context.Context, c ha.Conn) (string, error) {
	errs := []error{errors.New("no member is the leader")}
	for _, pod := range c.Pods {
		s, err := statusWithTimeout(ctx, c, pod.Name)
		if s.leads() {
			return pod.Name, nil
		}
		errs = append(errs, err)
	}
	return "", errors.Join(errs...)
}

// reconfigure sets a server's line in the membership, or removes it if line is empty. It sends the
// whole list, because for an incremental change the leader would compare the new address with those
// that it has cached, and reject a reused one. The version makes a late or repeated request fail.
func reconfigure(ctx context.Context, c ha.Conn, id int64, line string) error {
	passwords, err := c.Passwords(ctx, c.Site.Names().InternalSecret(), superPasswordKey)
	if err != nil {
		return err
	}
	leader, err := findLeader(ctx, c)
	if err != nil {
		return err
	}
	err = inSession(ctx, c, leader, func(session *zk.Conn) error {
		for _, password := range passwords { // a wrong one is no error, and gives no rights
			if err := session.AddAuth("digest", []byte(superuser+":"+password)); err != nil {
				return err
			}
		}
		text, _, err := session.Get("/zookeeper/config")
		if err != nil {
			return err
		}
		m, err := parseMembership(string(text))
		if err != nil || strings.TrimSuffix(m.servers[id], clientAddress) == strings.TrimSuffix(line, clientAddress) {
			return err
		}
		_, err = session.Reconfig(lo.Map(m.with(id, line), func(line string, _ int) string { return asWritten(c, line) }), m.version)
		return err
	})
	if err != nil {
		return fmt.Errorf("reconfigure server %d through %s: %w", id, leader, err)
	}
	return nil
}

// inSession calls use with a session to the member. The client takes no context, so the session is
// closed when ctx ends.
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

// Next reports every attempt after the first as a retry, which makes the client fail its pending
// requests and pause.
func (h *oneHost) Next() (address string, retry bool) {
	retry, h.tried = h.tried, true
	return h.address, retry
}

type silent struct{}

func (silent) Printf(string, ...any) {}
