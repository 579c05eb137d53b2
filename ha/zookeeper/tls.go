package zookeeper

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	secureClientPort = 2281
	// keyStore holds the key and the certificate in one file, as ZooKeeper wants them. It is in memory, and in no backup.
	keyStore = "/dev/shm/keystore.pem"
	// clientAddress ends each line of the membership while the members have no TLS.
	clientAddress = ";0.0.0.0:2181"
)

// tlsSupport has the three steps of ZooKeeper's own procedure for a running ensemble. Before 3.9, the client port
// cannot reload its certificate, so a renewal is a rollout.
func tlsSupport() *ha.TLS {
	return &ha.TLS{Steps: []ha.TLSMode{ha.TLSOffered, ha.TLSUsed, ha.TLSRequired}, Mutual: true}
}

var tlsSetting = regexp.MustCompile(`^(sslQuorum|portUnification|secureClientPort.*|serverCnxnFactory|ssl\.(quorum\.)?(key|trust)Store\..*)$`)

func validateTLS(c topology.Component, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(c.Parameters)) {
		if c.TLS != nil && tlsSetting.MatchString(strings.TrimPrefix(key, configPrefix)) {
			errs = append(errs, field.Forbidden(at.Key(key), "the field tls decides it"))
		}
	}
	return errs
}

// withTLS adds a mode's lines to zoo.cfg. Members verify each other's CA and not their names, which ZooKeeper would
// look up by address. Once TLS is required, the plain port is left to the readiness probe.
func (s settings) withTLS(mode ha.TLSMode) settings {
	if mode == "" {
		return s
	}
	config := map[string]string{
		"serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory", "secureClientPort": strconv.Itoa(secureClientPort),
		"ssl.clientAuth": "none", "sslQuorum": strconv.FormatBool(mode != ha.TLSOffered), "portUnification": strconv.FormatBool(mode != ha.TLSRequired),
	}
	for _, prefix := range []string{"ssl.", "ssl.quorum."} {
		config[prefix+"keyStore.location"], config[prefix+"keyStore.type"] = keyStore, "PEM"
		config[prefix+"trustStore.location"], config[prefix+"trustStore.type"] = ha.CAFile, "PEM"
		config[prefix+"hostnameVerification"] = "false"
	}
	if mode == ha.TLSRequired {
		config["clientPortAddress"] = "127.0.0.1"
	}
	maps.Copy(config, s.config)
	s.config = config
	return s
}

// prepareTLS is a part of the start script. It takes the client address out of the membership, where it would
// override zoo.cfg's. That changes no vote, and begins two steps before it matters.
const prepareTLS = `if grep -qF '` + clientAddress + `' "$members"; then
  sed 's/` + clientAddress + `$//' "$members" >members.new
  sync members.new
  mv members.new "$members"
fi
(umask 077 && { cat "$BALLAST_KEY_FILE" && echo && cat "$BALLAST_CERT_FILE"; } >` + keyStore + `)
`

// addNetty adds the libraries for TLS that Debian's zookeeper.jar does not name. Java skips those that an image lacks.
const addNetty = `for lib in codec resolver transport-native-unix-common; do ZK_CLASSPATH+=:/usr/share/java/netty-$lib.jar; done
`

// clientPorts returns those of a mode. The first is the one that dependants are told.
func clientPorts(mode ha.TLSMode) []topology.Port {
	plain := topology.Port{Name: "client", Port: clientPort, Protocol: corev1.ProtocolTCP}
	secure := topology.Port{Name: "client-tls", Port: secureClientPort, Protocol: corev1.ProtocolTCP}
	switch mode {
	case "":
		return []topology.Port{plain}
	case ha.TLSRequired:
		return []topology.Port{secure}
	default:
		return []topology.Port{plain, secure}
	}
}

// asWritten returns a line of the membership in the form for these members.
func asWritten(c ha.Conn, line string) string {
	if slices.ContainsFunc(c.Pods, func(pod *corev1.Pod) bool { return ha.TLSModeOf(pod) != "" }) {
		return strings.TrimSuffix(line, clientAddress)
	}
	return line
}
