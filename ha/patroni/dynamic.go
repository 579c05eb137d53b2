package patroni

import (
	"crypto/sha256"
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

// displacedKey is an annotation next to it. While a switchover or a stop overrides settings that were made with
// patronictl, it holds their values by path.
const displacedKey = "ballast.dev/patroni-displaced"

// pathSeparator joins the keys of a path. Names of parameters may hold dots, but not this.
const pathSeparator = "/"

const (
	serverPath      = "postgresql/parameters/"
	synchronousPath = "synchronous_mode"
	maxLagPath      = "maximum_lag_on_failover"
	basebackupPath  = "postgresql/basebackup"
)

// dynamicConfig returns the settings that Patroni applies while it runs, by path.
func dynamicConfig(site ha.Site, s settings) map[string]any {
	config := map[string]any{
		"ttl":           s.ttl,
		"loop_wait":     s.loopWait,
		"retry_timeout": s.retryTimeout,
		maxLagPath:      s.maxLag,
		// A lone member has no standby to wait for. Patroni 3.0 can go on waiting for one that left
		// just as it was chosen, and then no commit returns until the mode is turned off.
		synchronousPath: s.synchronous && len(memberNames(site)) > 1,
		// This keeps a member that has missed a failover from becoming primary.
		"check_timeline":                      true,
		"postgresql/use_pg_rewind":            true,
		"postgresql/use_slots":                true,
		serverPath + "password_encryption":    "scram-sha-256",
		serverPath + "max_slot_wal_keep_size": fmt.Sprintf("%dMB", maxSlotWALMB(site)),
	}
	if s.failsafe != nil {
		config["failsafe_mode"] = *s.failsafe
	} else if site.PresetRevision >= 2 {
		config["failsafe_mode"] = true
	}
	if s.strict {
		config["synchronous_mode_strict"] = true
	}
	if len(s.hba) > 0 {
		config[hbaPath] = append(plainRefusals(site), s.allHBA()...)
	}
	for name, value := range s.server {
		config[serverPath+name] = value
	}
	return config
}

// markerName is a parameter of PostgreSQL that holds a digest of the component's parameters. A server that shows
// it has been given all the settings that were written with it.
const markerName = "ballast.parameters"

// addMarker begins with the first parameters that need confirming, so that a library upgrade alone writes nothing.
func addMarker(config map[string]any, annotations map[string]string, e ha.Evidence) {
	if e.Unconfirmed || strings.Contains(annotations[ownedKey], serverPath+markerName) {
		config[serverPath+markerName] = markerOf(e.Site)
	}
}

func markerOf(site ha.Site) string {
	if len(site.Component.Parameters) == 0 {
		return "none"
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(encode(site.Component.Parameters))))
}

// addFastClone has a clone begin at once, and not after a checkpoint that is spread over minutes. A cluster
// of revision 1 gets the setting when it first lacks a member, so that a library upgrade alone writes nothing.
// A list of options for pg_basebackup, which only a person writes, is left alone.
func addFastClone(config map[string]any, annotations map[string]string, e ha.Evidence) {
	const checkpointPath = basebackupPath + pathSeparator + "checkpoint"
	staying := 0
	for _, pod := range e.Pods {
		if pod.DeletionTimestamp == nil && statusOf(pod).report().HasData == ha.Yes {
			staying++
		}
	}
	lacksMember := len(e.Pods) > 0 && staying < len(memberNames(e.Site))
	wanted := e.Site.PresetRevision >= 2 || lacksMember || strings.Contains(annotations[ownedKey], checkpointPath)
	options, _ := get(decodeConfig(annotations[configKey]), basebackupPath)
	if _, isList := options.([]any); wanted && !isList {
		config[checkpointPath] = "fast"
	}
}

// maxSlotWALMB returns how much WAL the replication slots may retain. It is a quarter of the
// volume, so that an absent replica cannot fill the primary's disk.
func maxSlotWALMB(site ha.Site) int64 {
	const least, most, withoutVolume = 64, 1<<31 - 1, 1024
	v, ok := settingsOf(site).walVolume(site)
	if !ok {
		v, ok = dataVolume(site)
	}
	if !ok {
		return withoutVolume
	}
	return min(max(v.Size.Value()/4>>20, least), most)
}

// configure merges want into the dynamic configuration in the annotations of the -config object. The
// temporary settings override both, and what they displace comes back once they are no longer given.
func configure(annotations map[string]string, want, temporary map[string]any) {
	want = maps.Clone(want)
	maps.Copy(want, temporary)
	paths, owned := slices.Sorted(maps.Keys(want)), strings.Split(annotations[ownedKey], ",")
	displaced := decodeConfig(annotations[displacedKey])
	editConfig(annotations, func(config document) {
		for path := range temporary {
			if value, ok := get(config, path); ok && !slices.Contains(owned, path) {
				displaced[path] = value
			}
		}
		for _, path := range owned {
			if _, ok := want[path]; !ok {
				unset(config, path)
			}
		}
		for path, value := range displaced {
			if _, ok := temporary[path]; !ok {
				set(config, path, value)
				delete(displaced, path)
			}
		}
		for _, path := range paths {
			set(config, path, want[path])
		}
	})
	delete(annotations, ownedKey)
	if len(paths) > 0 {
		annotations[ownedKey] = strings.Join(paths, ",")
	}
	delete(annotations, displacedKey)
	if len(displaced) > 0 {
		annotations[displacedKey] = encode(displaced)
	}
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

func get(d document, path string) (value any, ok bool) {
	key, rest, nested := strings.Cut(path, pathSeparator)
	if !nested {
		value, ok = d[key]
		return value, ok
	}
	child, _ := d[key].(document)
	return get(child, rest)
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
