package record

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
)

// versionOne has every key that a reader of version 1 knows. It never changes: that reader drops all other
// keys when it writes, so a record with any other must carry a version that it refuses.
type versionOne struct {
	Sequence, OwnerKind, OwnerUID, Termination, Kinds any

	Requests   []struct{ Digest, Refusal, Risky any }
	Components map[string]struct {
		Engine, Volumes, Ordered, Outlives, DataID, EngineID, Initialized, Discard, Kept any
		Retired, Sizes, Joining, Leaving, Witnesses, Proven, Rolling, Restart            any

		Roles    struct{ Key, Primary, Assigned any }
		State    []struct{ Kind, Name any }
		Memo     struct{ Primary, Epoch, Members, Down, CatchingUp, Chosen any }
		Step     struct{ Reason, Target, UID, At, Generation any }
		Images   struct{ Names, Secrets any }
		Hooks    struct{ Due, Runs, Done, BeforeDelete any }
		Rollback struct{ Template, Failed, Cause any }
		Settings struct{ Hash, At, Pods, Restarts, RestartedAt any }
		Handover struct{ From, To, Reason, Why, At, Failures, NotBefore any }
		Asked    struct{ Request, From, To, At any }
		Rebuild  struct{ Request, Member, UIDs any }
	}
}

// versionFor returns the lowest version that can hold a record, so that going back to an earlier release
// stays possible for as long as nothing would be lost by it.
func versionFor(data []byte) int {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&versionOne{}) != nil {
		return version
	}
	return 1
}

// withUnknownFields returns the next record with the fields of the stored one that a later release added.
func withUnknownFields(next, stored []byte) []byte {
	merged := carry(reflect.TypeFor[Record](), parse(next), parse(stored))
	if reflect.DeepEqual(merged, parse(next)) {
		return next
	}
	data, _ := json.Marshal(merged) // it was parsed from JSON
	return data
}

// parse keeps every digit of a number. It returns nil for what is not JSON.
func parse(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

// carry adds to next, the parsed JSON of a value of type t, the keys of stored that t lacks, at any depth.
// Those of a map's entry or a list's item go when that does.
func carry(t reflect.Type, next, stored any) any {
	switch t.Kind() {
	case reflect.Pointer:
		if next != nil {
			return carry(t.Elem(), next, stored)
		}
	case reflect.Struct:
		if old, isObject := stored.(map[string]any); isObject {
			return carryFields(t, next, old)
		}
	case reflect.Map:
		entries, _ := next.(map[string]any)
		old, _ := stored.(map[string]any)
		for key, entry := range entries {
			entries[key] = carry(t.Elem(), entry, old[key])
		}
	case reflect.Slice:
		items, _ := next.([]any)
		old, _ := stored.([]any)
		for i, item := range items {
			items[i] = carry(t.Elem(), item, sameItem(item, old))
		}
	}
	return next
}

func carryFields(t reflect.Type, next any, stored map[string]any) any {
	known := map[string]reflect.Type{}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		known[key] = field.Type
	}
	fields, present := next.(map[string]any)
	if !present {
		fields = map[string]any{}
	}
	for key, value := range stored {
		if known[key] == nil {
			fields[key] = value
		} else if carried := carry(known[key], fields[key], value); carried != nil {
			fields[key] = carried
		}
	}
	if len(fields) == 0 {
		return next
	}
	return fields
}

// sameItem returns the stored item that agrees with an item on all of its fields, or nil.
func sameItem(item any, stored []any) any {
	fields, _ := item.(map[string]any)
	for _, candidate := range stored {
		old, same := candidate.(map[string]any)
		for key, value := range fields {
			same = same && reflect.DeepEqual(old[key], value)
		}
		if same {
			return old
		}
	}
	return nil
}
