package redis

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// credentials rests on a Redis user having several passwords. Each member is given the next ones beside its own. Once
// those are current, it is told to log in to the others with them. Its restart then drops the old ones.
func credentials() *ha.Credentials {
	return &ha.Credentials{Accepts: acceptsPasswords, Set: setPasswords}
}

// wantedHashes returns the hashes that each user must have, as ACL GETUSER lists them.
func wantedHashes(c ha.Conn) map[string][]string {
	wanted := map[string][]string{}
	for user, key := range map[string]string{admin: adminPasswordKey, c.Rotation["username"].Current: "password"} {
		if p, rotates := c.Rotation[key]; rotates {
			for _, password := range []string{p.Current, p.Newest()} {
				wanted[user] = append(wanted[user], fmt.Sprintf("%x", sha256.Sum256([]byte(password))))
			}
		}
	}
	return wanted
}

func acceptsPasswords(ctx context.Context, c ha.Conn, member string) (bool, error) {
	accepts := true
	has := func(to client, wanted []string, command ...string) error {
		reply, err := to.do(ctx, command...)
		accepts = accepts && !slices.ContainsFunc(wanted, func(value string) bool { return !slices.Contains(reply, value) })
		return err
	}
	err := onBoth(ctx, c, member, func(to client, isSentinel bool) error {
		for user, hashes := range wantedHashes(c) {
			if err := has(to, hashes, "ACL", "GETUSER", user); err != nil {
				return err
			}
		}
		switch own, rotates := c.Rotation[adminPasswordKey]; {
		case !rotates:
			return nil
		case isSentinel:
			return has(to, []string{own.Current}, "SENTINEL", "CONFIG", "GET", "sentinel-pass")
		default:
			return has(to, []string{own.Current}, "CONFIG", "GET", "masterauth")
		}
	})
	return accepts, err
}

func setPasswords(ctx context.Context, c ha.Conn, call plan.Call) error {
	return onBoth(ctx, c, call.Member, func(to client, isSentinel bool) error {
		var commands [][]string
		for user, hashes := range wantedHashes(c) {
			commands = append(commands, []string{"ACL", "SETUSER", user, "#" + hashes[0], "#" + hashes[1]})
		}
		switch own, rotates := c.Rotation[adminPasswordKey]; {
		case !rotates:
		case isSentinel: // only the second can be read back, so it stands for both
			commands = append(commands,
				[]string{"SENTINEL", "SET", c.Site.Names().Workload(), "auth-pass", own.Current}, []string{"SENTINEL", "CONFIG", "SET", "sentinel-pass", own.Current})
		default:
			commands = append(commands, []string{"CONFIG", "SET", "masterauth", own.Current})
		}
		for _, command := range commands {
			if _, err := to.do(ctx, command...); err != nil {
				return err
			}
		}
		return nil
	})
}

// onBoth calls use with a member's server, and then with its Sentinel.
func onBoth(ctx context.Context, c ha.Conn, member string, use func(to client, isSentinel bool) error) error {
	for _, which := range []process{redisProcess, sentinelProcess} {
		to, err := connect(ctx, c, member, which)
		if err != nil {
			return err
		}
		err = use(to, which == sentinelProcess)
		if to.close(); err != nil {
			return err
		}
	}
	return nil
}
