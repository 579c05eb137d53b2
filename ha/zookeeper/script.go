package zookeeper

// startScript is the main container's command. It holds no text of the user's, and nothing that
// the kubelet would expand. The configuration lives on the volume, because ZooKeeper records each
// change of membership beside it.
const startScript = `set -eo pipefail
trap 'exit 143' TERM
mkdir -p ` + dataPath + `/conf
cd ` + dataPath + `/conf
id=$((${BALLAST_POD##*-} + 1))
echo "$id" >../myid
` + findMembership + writeConfig + findClasspath + forgetAddresses + `exec java "-Xmx$ZK_HEAP" -XX:+ExitOnOutOfMemoryError "-Djava.security.properties=$PWD/java.security" \
  -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
  -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn=warn \
  -cp "$ZK_CLASSPATH" org.apache.zookeeper.server.quorum.QuorumPeerMain "$PWD/zoo.cfg"
`

// findMembership keeps the membership that ZooKeeper recorded, if this member is in it. Otherwise
// it writes a seed, which only has to lead to the others: their version of it wins. Unless the
// ensemble is new, the member gives itself no vote there, so that blank members never found a rival.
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

// forgetAddresses turns off the JVM's DNS cache, which holds a pod's old address for 30 seconds,
// and its lack of one for 10. The JDK's own security file outranks a system property for the latter.
const forgetAddresses = `printf 'networkaddress.cache.%s=0\n' ttl negative.ttl >java.security
`

// hostsScript adds the member's name in the membership to what the kubelet has written, in hostsFile.
const hostsScript = `{ cat /etc/hosts && printf '\n%s %s\n' "$ZK_ADDRESS" "$BALLAST_POD.$ZK_DOMAIN"; } >` + dataPath + `/` + hostsFile

const hostsFile = "hosts"

// readyScript succeeds while the member is part of a quorum. It starts no second process.
const readyScript = `exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && read -rd '' answer <&3; [[ $answer == *'Mode: '* ]]`
