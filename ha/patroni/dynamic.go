package patroni

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/ha"
)

// ownedKey is an annotation next to Patroni's dynamic configuration that lists the paths that come
// from the spec. With it, a setting that is removed from the spec can be deleted, while settings
// made with patronictl are kept.
const ownedKey = "ballast.dev/patroni-settings"

// pathSeparator joins the keys of a path. Names of parameters may hold dots, but not this.
const pathSeparator = "/"

// dynamicConfig returns the settings that Patroni applies while it runs, by path.
func dynamicConfig(site ha.Site, s settings) map[string]any {
	const server = "postgresql/parameters/"
	config := map[string]any{
		"ttl":                     s.ttl,
		"loop_wait":               s.loopWait,
		"retry_timeout":           s.retryTimeout,
		"maximum_lag_on_failover": s.maxLag,
		// A lone member has no standby to wait for. Patroni 3.0 can go on waiting for one that left
		// just as it was chosen, and then no commit returns until the mode is turned off.
		"synchronous_mode": s.synchronous && len(memberNames(site)) > 1,
		// This keeps a member that has missed a failover from becoming primary.
		"check_timeline":                  true,
		"postgresql/use_pg_rewind":        true,
		"postgresql/use_slots":            true,
		server + "password_encryption":    "scram-sha-256",
		server + "max_slot_wal_keep_size": fmt.Sprintf("%dMB", maxSlotWALMB(site)),
	}
	for name, value := range s.server {
		config[server+name] = value
	}
	return config
}

const slotsPath = "slots" + pathSeparator

// addSlots makes the members' replication slots permanent. Otherwise Patroni drops the slot of a
// member that has no pod. A primary that runs alone, as it does in every stop and start, would then
// recycle the WAL that its replicas need.
func addSlots(config map[string]any, site ha.Site) {
	for _, member := range memberNames(site) {
		config[slotsPath+slotName(member)+"/type"] = "physical"
	}
}

// maxSlotWALMB returns how much WAL the replication slots may retain. It is a quarter of the
// volume, so that an absent replica cannot fill the primary's disk.
func maxSlotWALMB(site ha.Site) int64 {
	const least, most, withoutVolume = 64, 1<<31 - 1, 1024
	v, ok := dataVolume(site)
	if !ok {
		return withoutVolume
	}
	return min(max(v.Size.Value()/4>>20, least), most)
}

// slotName is the name that Patroni gives to a member's slot.
func slotName(member string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(member)
}

// configure merges want into the dynamic configuration in the annotations of the -config object.
func configure(annotations map[string]string, want map[string]any) {
	paths := slices.Sorted(maps.Keys(want))
	editConfig(annotations, func(config document) {
		for path := range strings.SplitSeq(annotations[ownedKey], ",") {
			if _, ok := want[path]; !ok {
				unset(config, path)
			}
		}
		for _, path := range paths {
			set(config, path, want[path])
		}
	})
	annotations[ownedKey] = strings.Join(paths, ",")
}

// resume ends Patroni's maintenance mode, in which it starts no server.
func resume(annotations map[string]string) {
	editConfig(annotations, func(config document) { delete(config, "pause") })
}

// editConfig applies change to the dynamic configuration. It rewrites the text only if the content
// changes, because Patroni orders the keys differently.
func editConfig(annotations map[string]string, change func(document)) {
	config := decodeConfig(annotations[configKey])
	before := encode(config)
	change(config)
	if after := encode(config); after != before {
		annotations[configKey] = after
	}
}

// decodeConfig parses the dynamic configuration. Like Patroni, it treats anything but a JSON object
// as empty.
func decodeConfig(text string) document {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var config document
	if err := decoder.Decode(&config); err != nil || config == nil {
		return document{}
	}
	return config
}

func set(d document, path string, value any) {
	key, rest, nested := strings.Cut(path, pathSeparator)
	if !nested {
		d[key] = value
		return
	}
	child, ok := d[key].(document)
	if !ok {
		child = document{}
		d[key] = child
	}
	set(child, rest, value)
}

// unset deletes a path, and any objects that this leaves empty. To Patroni, an empty slot is still
// a slot.
func unset(d document, path string) {
	key, rest, nested := strings.Cut(path, pathSeparator)
	if nested {
		child, ok := d[key].(document)
		if !ok {
			return
		}
		if unset(child, rest); len(child) > 0 {
			return
		}
	}
	delete(d, key)
}
