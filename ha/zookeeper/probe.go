package zookeeper

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
)

// maxAnswer limits the size of a response from a member.
const maxAnswer = 1 << 20

// probe asks a member for its role, and the leader also for the membership. It needs no
// credentials, so it makes no request to the API server.
func probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	r, err := status(ctx, c, member)
	if err != nil || r.Role != ha.Primary {
		return r, err
	}
	answer, err := sendCommand(ctx, c, member, "conf")
	if err != nil {
		return ha.Report{}, err
	}
	m, err := parseMembership(answer)
	if err != nil {
		return ha.Report{}, fmt.Errorf("ask %s for conf: %w", member, err)
	}
	r.Roster = m.roster(c.Site.Names())
	return r, nil
}

func status(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	answer, err := sendCommand(ctx, c, member, "srvr")
	if err != nil {
		return ha.Report{}, err
	}
	r, ok := parseStatus(answer)
	if !ok {
		return ha.Report{}, fmt.Errorf("%s is not part of a quorum: it answered %.200q", member, strings.TrimSpace(answer))
	}
	return r, nil
}

// parseStatus parses the response to srvr. A member reports a mode only while it is in sync with a
// quorum.
func parseStatus(answer string) (r ha.Report, ok bool) {
	for line := range strings.Lines(answer) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); {
		case key == "Zxid":
			if zxid, err := strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64); err == nil {
				r.Epoch = int64(zxid >> 32)
			}
		case key == "Mode" && value == "leader":
			r.Role, r.HasData = ha.Primary, ha.Yes
			return r, true
		case key == "Mode" && (value == "follower" || value == "observer"):
			r.Role, r.HasData, r.Following, r.CanLead = ha.Replica, ha.Yes, ha.Yes, ha.FactOf(value == "follower")
			return r, true
		}
	}
	return ha.Report{}, false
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

// dial connects to the pod's IP address, which needs neither the cluster's DNS nor a ready pod.
func dial(ctx context.Context, c ha.Conn, member string) (net.Conn, error) {
	for _, pod := range c.Pods {
		if pod.Name == member && pod.Status.PodIP != "" {
			return c.Dial(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(clientPort)))
		}
	}
	return nil, fmt.Errorf("%s has no address", member)
}

// cause prefers the context's error to that of a connection that was closed because of it.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
