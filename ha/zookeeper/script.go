package zookeeper

import "github.com/ballast-k8s/ballast/ha"

// startScript returns the main container's command. It contains no user input, and nothing that the
// kubelet would expand. The configuration lives on the volume, because ZooKeeper records each
// membership change next to it.
func startScript(mode ha.TLSMode) string {
	membership, classpath := findMembership, findClasspath
	if mode != "" {
		membership, classpath = membership+prepareTLS, classpath+addNetty
	}
	return `set -eo pipefail
trap 'exit 143' TERM
mkdir -p ` + dataPath + `/conf
cd ` + dataPath + `/conf
id=$((${BALLAST_POD##*-} + 1))
echo "$id" >../myid
` + membership + writeConfig + classpath + disableDNSCache + `exec java "-Xmx$ZK_HEAP" -XX:+ExitOnOutOfMemoryError "-Djava.security.properties=$PWD/java.security" \
  -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
  -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn=warn \
  -cp "$ZK_CLASSPATH" org.apache.zookeeper.server.quorum.QuorumPeerMain "$PWD/zoo.cfg"
`
}

// findMembership keeps the membership that ZooKeeper recorded, if this member is in it. Otherwise
// it writes a seed list, which only has to be good enough to reach the other members, because their
// version replaces it. Unless the ensemble is new, the member lists itself without a vote, so that
// empty members can never form a second ensemble.
const findMembership = `members=
[ ! -e zoo.cfg ] || members=$(sed -n 's/^dynamicConfigFile=//p' zoo.cfg)
if [[ $members != *.dynamic.* ]] || ! grep -qs "^server\.$id=" "$members"; then
  role=observer
  if [[ $ZK_NEW_ENSEMBLE == true && $members != *.dynamic.* ]]; then
    role=participant
    touch ../initialize
  fi
  members=$PWD/seed
  sed "/^server\.$id=/d" <<<"$ZK_SERVERS" >"$members"
  echo "server.$id=$BALLAST_POD.$ZK_DOMAIN:2888:3888:$role;0.0.0.0:2181" >>"$members"
fi
`

// writeConfig adds the superuser's digest: the Base64 of the SHA-1 of name:password. The file is
// the only pointer to the recorded membership, so it must survive a power cut.
const writeConfig = `sum=$(printf '` + superuser + `:%s' "$ZK_SUPER_PASSWORD" | sha1sum | sed 's/ .*//; s/../\\x&/g')
digest=$(printf '%b' "$sum" | base64)
unset ZK_SUPER_PASSWORD
printf '%s\n' "$ZK_CONFIG" "dynamicConfigFile=$members" "DigestAuthenticationProvider.superDigest=` + superuser + `:$digest" >zoo.cfg.new
sync zoo.cfg.new
mv zoo.cfg.new zoo.cfg
`

// findClasspath knows Debian's package and the layout of Docker's official image.
const findClasspath = `if [ -z "$ZK_CLASSPATH" ]; then
  ZK_CLASSPATH=/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar
  for lib in /apache-zookeeper-*-bin/lib; do
    [ ! -d "$lib" ] || ZK_CLASSPATH="$lib/*:/conf"
  done
fi
`

// disableDNSCache turns off the JVM's DNS cache, which keeps a pod's old address for 30 seconds and
// a failed lookup for 10. It needs a security file, because the JDK's own overrides the system
// property for failed lookups.
const disableDNSCache = `printf 'networkaddress.cache.%s=0\n' ttl negative.ttl >java.security
`

// hostsScript writes hostsFile: the kubelet's /etc/hosts plus the name that the member has in the
// membership.
const hostsScript = `{ cat /etc/hosts && printf '\n%s %s\n' "$ZK_ADDRESS" "$BALLAST_POD.$ZK_DOMAIN"; } >` + dataPath + `/` + hostsFile

const hostsFile = "hosts"

// readyScript succeeds while the member is part of a quorum. It starts no second process.
const readyScript = `exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && read -rd '' answer <&3; [[ $answer == *'Mode: '* ]]`
