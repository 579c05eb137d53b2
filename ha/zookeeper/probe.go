package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
)

// maxAnswer limits the size of a response from a member.
const maxAnswer = 1 << 20

// notServing is how a member answers while it has no leader, or is still copying the leader's data.
const notServing = "not currently serving requests"

var errNoQuorum = errors.New("is not part of a quorum")

// probe asks a member for its role. If it is the leader, it also asks for the membership, and checks the
// other members against its position. It needs no credentials, so it makes no request to the API server.
func probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	s, err := status(ctx, c, member)
	switch {
	case errors.Is(err, errNoQuorum):
		return ha.Report{Serving: ha.No}, nil
	case err != nil:
		return ha.Report{}, err
	case !s.leads():
		return ha.Report{
			Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, Epoch: s.zxid.epoch(),
			Following: ha.Yes, CanLead: ha.FactOf(s.mode == "follower"),
		}, nil
	}
	r := ha.Report{Role: ha.Primary, Serving: ha.Yes, HasData: ha.Yes, Epoch: s.zxid.epoch()}
	if !c.Site.Component.OwnTemplate {
		if r.Roster, err = rosterOf(ctx, c, member); err != nil {
			return ha.Report{}, err
		}
	}
	r.Followers = followers(ctx, c, member, s.zxid)
	return r, nil
}

func rosterOf(ctx context.Context, c ha.Conn, leader string) (map[string]ha.Standing, error) {
	answer, err := sendCommand(ctx, c, leader, "conf")
	if err != nil {
		return nil, err
	}
	m, err := parseMembership(answer)
	if err != nil {
		return nil, fmt.Errorf("ask %s for conf: %w", leader, err)
	}
	return m.roster(c.Site.Names()), nil
}

// zxid is the position of a transaction: the leader's epoch, and a count within it.
type zxid uint64

func (z zxid) epoch() int64 { return int64(z >> 32) }

// serverStatus is the response to srvr. Its zxid is that of the last transaction that the member has applied.
type serverStatus struct {
	mode string
	zxid zxid
}

func (s serverStatus) leads() bool { return s.mode == "leader" }

func status(ctx context.Context, c ha.Conn, member string) (serverStatus, error) {
	answer, err := sendCommand(ctx, c, member, "srvr")
	if err != nil {
		return serverStatus{}, err
	}
	if strings.Contains(answer, notServing) {
		return serverStatus{}, fmt.Errorf("%s %w", member, errNoQuorum)
	}
	s, ok := parseStatus(answer)
	if !ok {
		return serverStatus{}, fmt.Errorf("%s is not part of a quorum: it answered %.200q", member, strings.TrimSpace(answer))
	}
	return s, nil
}

// parseStatus parses the response to srvr. A member reports a mode only once it has copied the leader's
// data, but goes on reporting it for syncLimit ticks after it last heard from the leader.
func parseStatus(answer string) (s serverStatus, ok bool) {
	for line := range strings.Lines(answer) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); {
		case key == "Zxid":
			number, err := strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64)
			s.zxid, ok = zxid(number), err == nil
		case key == "Mode" && (value == "leader" || value == "follower" || value == "observer"):
			s.mode = value
			return s, ok
		}
	}
	return serverStatus{}, false
}

// sendCommand sends one of ZooKeeper's four-letter commands. The server responds and closes the
// connection.
func sendCommand(ctx context.Context, c ha.Conn, member, word string) (string, error) {
	conn, err := dial(ctx, c, member)
	if err != nil {
		return "", fmt.Errorf("ask %s for %s: %w", member, word, err)
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	var answer []byte
	if _, err = io.WriteString(conn, word); err == nil {
		answer, err = io.ReadAll(io.LimitReader(conn, maxAnswer))
	}
	if err != nil {
		return "", fmt.Errorf("ask %s for %s: %w", member, word, cause(ctx, err))
	}
	return string(answer), nil
}

func dial(ctx context.Context, c ha.Conn, member string) (net.Conn, error) {
	pod, err := c.Pod(member)
	switch {
	case err != nil:
		return nil, err
	case ha.TLSModeOf(pod) != "":
		return c.DialPod(ctx, pod, secureClientPort)
	default:
		return c.DialPod(ctx, pod, clientPort)
	}
}

// cause prefers the context's error to that of a connection that was closed because of it.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
