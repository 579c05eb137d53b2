package zookeeper

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// serverID returns a member's server ID. It is never 0, which some ZooKeeper tools treat as unset.
func serverID(ordinal int32) int64 { return int64(ordinal) + 1 }

// serverLine returns the configuration line of a voting member. The host name omits the namespace,
// because the line is stored on the volume, and a copy restored into another namespace must not
// contact the original ensemble.
func serverLine(names topology.Names, ordinal int32) string {
	return fmt.Sprintf("server.%d=%s.%s:%d:%d:participant;0.0.0.0:%d",
		serverID(ordinal), names.Member(ordinal), names.HeadlessService(), quorumPort, electionPort, clientPort)
}

// membership is ZooKeeper's dynamic configuration.
type membership struct {
	// servers holds whole lines, by server ID.
	servers map[int64]string
	version int64
}

// parseMembership reads the node /zookeeper/config, or the answer to conf. The version comes last
// in both, so a text that was cut short is never taken for a smaller ensemble.
func parseMembership(text string) (membership, error) {
	m := membership{servers: map[int64]string{}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, "=")
		if number, ok := strings.CutPrefix(key, "server."); ok {
			id, err := strconv.ParseInt(number, 10, 64)
			if err != nil {
				return membership{}, fmt.Errorf("%.100q has an invalid server ID", line)
			}
			m.servers[id] = line
		}
		if key == "version" && len(m.servers) > 0 {
			var err error
			if m.version, err = strconv.ParseInt(value, 16, 64); err != nil || m.version < 0 {
				return membership{}, fmt.Errorf("%.100q has an invalid version", line)
			}
			return m, nil
		}
	}
	return membership{}, errors.New("the response contains no membership")
}

// roster converts the membership into a roster. It omits servers whose IDs no member can have, such
// as an observer that was added manually.
func (m membership) roster(names topology.Names) map[string]ha.Standing {
	roster := map[string]ha.Standing{}
	for ordinal := range int32(maxMembers) {
		switch line, listed := m.servers[serverID(ordinal)]; {
		case strings.Contains(line, ":observer"):
			roster[names.Member(ordinal)] = ha.Admitted
		case listed:
			roster[names.Member(ordinal)] = ha.Joined
		}
	}
	return roster
}

// with returns all server lines, with that of the given server replaced. An empty line removes the
// server.
func (m membership) with(id int64, line string) []string {
	servers := maps.Clone(m.servers)
	if servers[id] = line; line == "" {
		delete(servers, id)
	}
	return slices.Sorted(maps.Values(servers))
}
