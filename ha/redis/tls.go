package redis

import (
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// The ports with TLS. Redis serves a port either with it or without.
const redisTLSPort, sentinelTLSPort = 6380, 26380

// tlsSupport offers TLS to clients first. Sentinels know a member by its port, so the members cannot move to the
// other one by one. Sentinel cannot reload a certificate, so a renewal is a rollout.
func tlsSupport() *ha.TLS {
	return &ha.TLS{Steps: []ha.TLSMode{ha.TLSOffered, ha.TLSRequired}, LastStepTogether: true}
}

// ports are those by which members know each other.
type ports struct{ redis, sentinel int }

func portsIn(mode ha.TLSMode) ports {
	if mode == ha.TLSRequired {
		return ports{redisTLSPort, sentinelTLSPort}
	}
	return ports{redisPort, sentinelPort}
}

// servicePorts returns those of a mode. The first is the one that dependants are told.
func servicePorts(mode ha.TLSMode) []topology.Port {
	port := func(name string, number int32) topology.Port {
		return topology.Port{Name: name, Port: number, Protocol: corev1.ProtocolTCP}
	}
	switch plain := []topology.Port{port("redis", redisPort), port("sentinel", sentinelPort)}; mode {
	case "":
		return plain
	case ha.TLSOffered:
		return append(plain, port("redis-tls", redisTLSPort))
	default:
		return []topology.Port{port("redis-tls", redisTLSPort), port("sentinel-tls", sentinelTLSPort)}
	}
}

func tlsConfig(mode ha.TLSMode, port int) map[string]string {
	config := map[string]string{
		"tls-port": strconv.Itoa(port), "tls-cert-file": ha.CertificateFile, "tls-key-file": ha.KeyFile, "tls-ca-cert-file": ha.CAFile, "tls-auth-clients": "no",
	}
	if mode == ha.TLSRequired {
		config["port"], config["tls-replication"] = "0", "yes"
	}
	return config
}

func (s settings) withTLS(mode ha.TLSMode) settings {
	if mode != "" {
		maps.Copy(s.config, tlsConfig(mode, redisTLSPort))
	}
	return s
}

// command returns a container's command. The scripts are written for the plain ports, and are turned to the others
// once TLS is required.
func command(mode ha.TLSMode, script string) []string {
	if mode == ha.TLSRequired {
		sentinel := settings{config: tlsConfig(mode, sentinelTLSPort)}.configFile()
		script = strings.NewReplacer(
			strconv.Itoa(sentinelPort), strconv.Itoa(sentinelTLSPort), strconv.Itoa(redisPort), strconv.Itoa(redisTLSPort),
			"redis-cli ", "redis-cli --tls --cacert "+ha.CAFile+" -p "+strconv.Itoa(redisTLSPort)+" ", // a later -p overrides it
			"  mv /tmp/sentinel.new", "  echo '"+sentinel+"' >>/tmp/sentinel.new || exit\n  mv /tmp/sentinel.new",
		).Replace(script)
	}
	return []string{"bash", "-c", script}
}
