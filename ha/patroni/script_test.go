package patroni_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The script runs with its absolute paths moved into a temporary directory, and with a patroni that clones a
// database of version 15.
func TestAnEmptyMemberRunsTheClustersVersion(t *testing.T) {
	const patroni = `#!/bin/sh
data=$PATRONI_POSTGRESQL_DATA_DIR bin=$PATRONI_POSTGRESQL_BIN_DIR
unset PATRONI_POSTGRESQL_DATA_DIR PATRONI_POSTGRESQL_BIN_DIR
"$bin/pg_basebackup" 'a  b'
mkdir -p "$data" && echo 15 >"$data/PG_VERSION"
"$bin/postgres"
`
	for name, c := range map[string]struct {
		revision int
		majors   []string
		want     string
	}{
		"two versions":        {2, []string{"15", "17"}, "17 pg_basebackup a  b\n15 postgres \n"},
		"one version":         {2, []string{"15"}, "15 pg_basebackup a  b\n15 postgres \n"},
		"two, and revision 1": {1, []string{"15", "17"}, "17 pg_basebackup a  b\n17 postgres \n"},
	} {
		root := t.TempDir()
		install := func(path, text string) {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755))
			must(t, os.WriteFile(filepath.Join(root, path), []byte(text), 0o755))
		}
		install("tmp/patroni", patroni)
		for _, major := range c.majors {
			for _, program := range []string{"postgres", "pg_basebackup"} {
				install("usr/lib/postgresql/"+major+"/bin/"+program, "#!/bin/sh\necho "+major+" "+program+` "$1"`)
			}
		}
		s := site(nil)
		s.PresetRevision = c.revision
		script := engine.Preset(s).Template.Spec.Containers[0].Command[2]
		if strings.Contains(script, "$(") || strings.Contains(script, "$$") {
			t.Errorf("the kubelet would rewrite the script:\n%s", script)
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.NewReplacer("/usr/lib/", root+"/usr/lib/", "/tmp/", root+"/tmp/").Replace(script))
		cmd.Env = []string{"PATH=" + root + "/tmp:" + os.Getenv("PATH"), "PATRONI_POSTGRESQL_DATA_DIR=" + root + `/a "b" $c`}
		got, err := cmd.CombinedOutput()
		if diff := cmp.Diff(c.want, string(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
