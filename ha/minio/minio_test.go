package minio_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/topology"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	engine = minio.Engine(minio.Options{})
)

// site is a component that wants so many members, and has run at the earlier sizes.
func site(want int32, earlier ...int32) ha.Site {
	s := ha.Site{
		Namespace: "prod", Cluster: "store", Members: want, Current: want, Sizes: earlier,
		Component: topology.Component{Name: "minio", Engine: "minio", Image: "minio:2025", Replicas: &want},
	}
	if len(earlier) > 0 {
		s.Current, s.Initialized = earlier[len(earlier)-1], true
		s.Members = max(want, s.Current)
	}
	return s
}

// A change to the template in this file restarts every member of every cluster that upgrades, all at once.
func TestPresetIsPinned(t *testing.T) {
	const golden = "testdata/preset.yaml"
	got, err := yaml.Marshal(engine.Preset(site(8, 4, 8)))
	if err == nil && *update {
		err = os.WriteFile(golden, got, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s (-update rewrites it):\n%s", golden, diff)
	}
}

func TestTheSecondRevisionChangesOnlyTheReadinessProbe(t *testing.T) {
	s := site(4)
	want := engine.Preset(s)
	if s.PresetRevision = 1; !cmp.Equal(want, engine.Preset(s)) {
		t.Error("revision 1 is not the default")
	}
	want.Template.Spec.Containers[0].ReadinessProbe.HTTPGet.Path = "/minio/health/cluster/read"
	s.PresetRevision = len(engine.PresetChanges) + 1
	if diff := cmp.Diff(want, engine.Preset(s)); diff != "" {
		t.Error(diff)
	}
}

func TestPoolsAndQuorum(t *testing.T) {
	shorten := strings.NewReplacer("http://store-minio-", "", ".store-minio-headless:9000/data/drive", "")
	for name, c := range map[string]struct {
		site   ha.Site
		pools  string
		quorum int32
	}{
		"a single drive":            {site(1), "/data/drive", 1},
		"two can spare none":        {site(2), "{0...1}", 2},
		"three":                     {site(3), "{0...2}", 2},
		"half of a set is too few":  {site(4), "{0...3}", 3},
		"parity stops at 4":         {site(16), "{0...15}", 12},
		"two sets of 9":             {site(18), "{0...17}", 14},
		"a pool that is yet to run": {site(8, 4), "{0...3} {4...7}", 3},
		"that pool, running":        {site(8, 4, 8), "{0...3} {4...7}", 7},
		"the weakest pool counts":   {site(24, 16, 24), "{0...15} {16...23}", 21},
	} {
		preset := engine.Preset(c.site)
		pools := shorten.Replace(strings.Join(preset.Template.Spec.Containers[0].Command[3:], " "))
		if pools != c.pools || preset.Quorum != c.quorum {
			t.Errorf("%s: got %s and a quorum of %d, want %s and %d", name, pools, preset.Quorum, c.pools, c.quorum)
		}
	}
}

func TestValidate(t *testing.T) {
	with := func(key, value string) ha.Site {
		s := site(4)
		s.Component.Parameters = topology.Parameters{key: value}
		return s
	}
	for name, c := range map[string]struct {
		site ha.Site
		want string
	}{
		"one member":            {site(1), ""},
		"a second pool":         {site(8, 4), ""},
		"a larger third pool":   {site(40, 4, 8), ""},
		"another program":       {with("binary", "/opt/bin/minio"), ""},
		"a shrink":              {site(2, 4), "s3.replicas: Invalid value: 2: cannot shrink from 4"},
		"a whole pool less":     {site(4, 4, 8), "cannot shrink from 8"},
		"growth from one drive": {site(5, 1), "cannot grow from 1"},
		"too small a pool":      {site(7, 4), "a pool of 3, whose erasure sets are too small for a parity of 2; add from 4 to 16"},
		"a prime above 16":      {site(17), "cannot divide 17 members"},
		"an unknown parameter":  {with("parity", "2"), `s3.parameters[parity]: Unsupported value: "parity"`},
		"no program":            {with("binary", ""), "s3.parameters[binary]: Invalid value"},
	} {
		err := engine.Validate(c.site, field.NewPath("s3")).ToAggregate()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTheProgramsPathStaysText(t *testing.T) {
	s := site(4)
	s.Component.Parameters = topology.Parameters{"binary": "/a b/$(MINIO_ROOT_PASSWORD)"}
	if got := engine.Preset(s).Template.Spec.Containers[0].Command[0]; got != "/a b/$$(MINIO_ROOT_PASSWORD)" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyASetOfThreeHasSoleCopies(t *testing.T) {
	for members, want := range map[int32]bool{2: false, 3: true, 4: false, 5: false, 6: false} {
		site := ha.Site{Members: members, Current: members, Sizes: []int32{members}}
		if got := minio.Engine(minio.Options{}).Preset(site).SoleCopies != ""; got != want {
			t.Errorf("%d members: got %t", members, got)
		}
	}
}
