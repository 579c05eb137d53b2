package redis

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
)

// maxAnswer limits the size of a reply from a member.
const maxAnswer = 1 << 20

// client is a connection to a member's server or Sentinel, logged in as the admin. It speaks as much of
// RESP2 as the engine needs.
type client struct {
	member string
	ports  ports
	conn   net.Conn
}

// process is one of the two that a member runs.
type process int

const (
	redisProcess process = iota
	sentinelProcess
)

// connect logs in with whichever of the admin's passwords the process has.
func connect(ctx context.Context, c ha.Conn, member string, which process) (client, error) {
	pod, err := c.Pod(member)
	if err != nil {
		return client{}, err
	}
	passwords, err := c.Passwords(ctx, c.Site.Names().InternalSecret(), adminPasswordKey)
	if err != nil {
		return client{}, fmt.Errorf("read the password for %s: %w", member, err)
	}
	to := client{member: member, ports: portsIn(ha.TLSModeOf(pod))}
	port := lo.Ternary(which == sentinelProcess, to.ports.sentinel, to.ports.redis)
	if ha.TLSModeOf(pod) == ha.TLSRequired {
		to.conn, err = c.DialPod(ctx, pod, port)
	} else {
		to.conn, err = c.Dial(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port)))
	}
	if err != nil {
		return client{}, fmt.Errorf("connect to %s: %w", member, err)
	}
	for _, password := range passwords {
		if _, err = to.do(ctx, "AUTH", admin, password); err == nil {
			return to, nil
		}
	}
	to.close()
	return client{}, err
}

func (c client) close() { _ = c.conn.Close() }

// do sends a command, and returns the strings and numbers of the reply in order. If the context ends
// first, it closes the connection.
func (c client) do(ctx context.Context, command ...string) ([]string, error) {
	defer context.AfterFunc(ctx, c.close)()
	request := fmt.Appendf(nil, "*%d\r\n", len(command))
	for _, word := range command {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	var reply []string
	_, err := c.conn.Write(request)
	if err == nil {
		reply, err = readReply(bufio.NewReader(io.LimitReader(c.conn, maxAnswer)))
	}
	if err != nil {
		return nil, fmt.Errorf("send %s to %s: %w", command[0], c.member, cmp.Or(ctx.Err(), err))
	}
	return reply, nil
}

// readReply reads one reply, and flattens its arrays.
func readReply(r *bufio.Reader) ([]string, error) {
	var values []string
	for pending := 1; pending > 0; pending-- {
		line, err := r.ReadString('\n')
		if err != nil {
			return nil, err
		}
		kind, text := line[0], strings.TrimSpace(line[1:])
		size, err := strconv.Atoi(text)
		switch {
		case kind == '-':
			return nil, errors.New(text[:min(len(text), 200)])
		case kind == '+' || kind == ':':
			values = append(values, text)
		case kind != '$' && kind != '*' || err != nil || size > maxAnswer:
			return nil, fmt.Errorf("the answer is not from Redis: %.100q", line)
		case size < 0: // a null
		case kind == '*':
			pending += size
		default:
			bulk := make([]byte, size+len("\r\n"))
			if _, err := io.ReadFull(r, bulk); err != nil {
				return nil, err
			}
			values = append(values, string(bulk[:size]))
		}
	}
	return values, nil
}

// fields are the names and values in a reply.
type fields map[string]string

// number returns a field's value, or zero if it has none.
func (f fields) number(name string) int64 {
	n, _ := strconv.ParseInt(f[name], 10, 64)
	return n
}

// split parses a list of pairs, such as a=1,b=2.
func split(text, between, within string) fields {
	f := fields{}
	for pair := range strings.SplitSeq(text, between) {
		if name, value, ok := strings.Cut(pair, within); ok {
			f[name] = value
		}
	}
	return f
}

// info returns what a server says about its replication and persistence.
func (c client) info(ctx context.Context) (fields, error) {
	reply, err := c.do(ctx, "INFO", "replication", "persistence")
	if err != nil {
		return nil, err
	}
	info := split(strings.Join(reply, ""), "\r\n", ":")
	if role := info["role"]; role != "master" && role != "slave" {
		return nil, fmt.Errorf("%s reports the unknown role %.100q", c.member, role)
	}
	return info, nil
}

// pause waits before a server is asked again, unless the context ends first.
func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(20 * time.Millisecond):
	}
}

// host returns the name under which a member is known to the others.
func host(site ha.Site, member string) string { return member + "." + site.Domain() }
