package record_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/topology"
)

// formatOne is a record as it is stored. Every later version must read it.
const formatOne = `{"sequence":7,"ownerKind":"Database.example.com","ownerUID":"owner","termination":"Delete",` +
	`"requests":[{"digest":"d","risky":true}],"components":{"pg":{"engine":"patroni","volumes":["data"],"ordered":true,` +
	`"state":[{"kind":"v1/ConfigMap","name":"shop-pg-leader"}],"dataID":"id","initialized":true,` +
	`"memo":{"primary":"shop-pg-1","epoch":2,"members":3,"down":true},` +
	`"step":{"reason":"StopPrimary","target":"shop-pg","uid":"set","at":"2030-01-02T03:04:05Z"}}}}`

func sample() record.Record {
	return record.Record{
		Sequence: 7, OwnerKind: "Database.example.com", OwnerUID: "owner", Termination: topology.Delete,
		Requests: []record.Request{{Digest: "d", Risky: true}},
		Components: map[string]record.Component{"pg": {
			Engine: "patroni", Volumes: []string{"data"}, Ordered: true, DataID: "id", Initialized: true,
			State: []record.Object{{Kind: objects.ConfigMap, Name: "shop-pg-leader"}},
			Memo:  record.Memo{Primary: "shop-pg-1", Epoch: 2, Members: 3, Down: true},
			Step:  record.Step{Reason: "StopPrimary", Target: "shop-pg", UID: "set", At: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)},
		}},
	}
}

func stored(version, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{"version": version, "record.json": text}}
}

func TestDecodeReadsFormatOne(t *testing.T) {
	for _, text := range []string{formatOne, strings.Replace(formatOne, `"dataID"`, `"addedLater":1,"dataID"`, 1)} {
		got, err := record.Decode(stored("1", text))
		if diff := cmp.Diff(sample().Components["pg"].Step, got.Components["pg"].Step); err != nil || diff != "" || !got.Equal(sample()) {
			t.Errorf("got %+v, %v\n%s", got, err, diff)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	with := func(old, replacement string) *corev1.ConfigMap {
		return stored("1", strings.Replace(formatOne, old, replacement, 1))
	}
	for name, tc := range map[string]struct {
		stored *corev1.ConfigMap
		says   string
	}{
		"a newer version":          {stored("3", formatOne), "its format is 3"},
		"a preset below the first": {with(`"dataID"`, `"preset":{"revision":-1},"dataID"`), "preset.revision"},
		"no data":                  {&corev1.ConfigMap{}, "not a version"},
		"version zero":             {stored("0", formatOne), "not a version"},
		"half a record":            {stored("1", formatOne[:40]), "data[record.json]"},
		"null":                     {stored("1", "null"), "ownerKind"},
		"no sequence":              {with(`"sequence":7`, `"sequence":0`), "sequence"},
		"an unknown policy":        {with("Delete", "Shred"), "termination"},
		"no identity":              {with(`"id"`, `""`), "dataID"},
		"no members":               {with(`"members":3`, `"members":0`), "members"},
		"absurdly many":            {with(`"members":3`, `"members":2000000000`), "members"},
	} {
		_, err := record.Decode(tc.stored)
		if err == nil || !strings.Contains(err.Error(), tc.says) || errors.Is(err, record.ErrNewer) != (name == "a newer version") {
			t.Errorf("%s: got %v, want an error about %s", name, err, tc.says)
		}
	}
}

func TestStore(t *testing.T) {
	r := sample()
	r.Sequence--
	first := r.Store("prod", "shop", "", nil)
	want := stored("1", formatOne)
	want.Namespace, want.Name = "prod", "shop-ballast"
	want.Labels, want.Annotations = map[string]string{topology.ClusterLabel: "shop"}, map[string]string{objects.OwnerUID: "owner"}
	if diff := cmp.Diff(want, first); diff != "" {
		t.Fatal(diff)
	}

	first.ResourceVersion, first.Labels["backup"] = "9", "daily"
	second := sample().Store("prod", "shop", "", first)
	if second.ResourceVersion != "9" || second.Labels["backup"] != "daily" {
		t.Errorf("the successor has lost its guard or a label: %+v", second.ObjectMeta)
	}
	if first.Data["record.json"] != formatOne || second.Data["record.json"] != strings.Replace(formatOne, ":7", ":8", 1) {
		t.Errorf("the same facts went from %v to %v", first.Data, second.Data)
	}
}

func TestACloneChangesAlone(t *testing.T) {
	r := sample()
	clone := r.Clone()
	pg := clone.Components["pg"]
	pg.Step.At = pg.Step.At.Add(time.Second)
	clone.Components["pg"] = pg
	if !r.Equal(sample()) || clone.Equal(r) || pg.Equal(r.Components["pg"]) {
		t.Errorf("the original is %+v, and the clone %+v", r, clone)
	}
}

// Whatever is accepted must come back the same from the next write.
func FuzzDecode(f *testing.F) {
	f.Add("1", formatOne)
	f.Add("2", formatOne)
	f.Add("2", strings.Replace(formatOne, `"dataID"`, `"later":{"a":1},"hooks":{"later":null},"dataID"`, 1))
	f.Add("1", `{"sequence":1,"ownerKind":"k","components":{"a":null}}`)
	f.Add("1", `{"sequence":9223372036854775807,"ownerKind":"k"}`)
	f.Add("1", strings.Replace(formatOne, "05Z", "05+24:00", 1))
	f.Fuzz(func(t *testing.T, version, text string) {
		r, err := record.Decode(stored(version, text))
		if err != nil {
			return
		}
		again, err := record.Decode(r.Store("prod", "shop", "", stored(version, text)))
		if r.Sequence++; err != nil || !again.Equal(r) {
			t.Errorf("%+v came back as %+v, %v", r, again, err)
		}
	})
}
