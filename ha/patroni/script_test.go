package patroni_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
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

// The patroni of this test has its parent stopped after the first steps, and says whether it got to the last one.
func TestAStopWaitsForTheRolesOfABootstrapOnly(t *testing.T) {
	const (
		initdb = `mkdir -p "$data" && echo 15 >"$data/PG_VERSION" && : >"$data/patroni.dynamic.json"`
		roles  = `sleep 0.5; eval "$POST_BOOTSTRAP"; sleep 0.5; echo roles`
		idle   = `sleep 10 >/dev/null 2>&1 & wait; echo delayed`
	)
	for name, c := range map[string]struct{ earlier, first, last, want string }{
		"a bootstrap":             {"", initdb, roles, "roles\n"},
		"an empty member":         {"", "", idle, ""},
		"a clone":                 {"", initdb + `; : >"$data/backup_label"`, idle, ""},
		"a clone that has served": {"", initdb + `; : >"$data/backup_label.old"`, idle, ""},
		"a restarted container":   {initdb + `; : >/tmp/began-empty`, "", idle, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			moved := strings.NewReplacer("/tmp/", root+"/").Replace
			s := site(nil)
			s.PresetRevision = 2
			container := engine.Preset(s).Template.Spec.Containers[0]
			variable, _ := lo.Find(container.Env, func(v corev1.EnvVar) bool { return v.Name == "BALLAST_PATRONI_CONFIG" })
			var config struct {
				Bootstrap struct {
					Hook string `json:"post_bootstrap"`
				}
			}
			must(t, json.Unmarshal([]byte(variable.Value), &config))
			patroni := strings.Join([]string{c.first, `kill "$PPID"`, c.last, "exec sleep 60"}, "\n")
			must(t, os.WriteFile(filepath.Join(root, "patroni.sh"), []byte(patroni), 0o644))
			script := strings.Replace(container.Command[2], "patroni /tmp/patroni.yaml &", "trap stop TERM; sh /tmp/patroni.sh &", 1)
			cmd := exec.CommandContext(t.Context(), "sh", "-c", moved(c.earlier+"\n"+script))
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "data=" + root + "/data", "PATRONI_POSTGRESQL_DATA_DIR=" + root + "/data", "POST_BOOTSTRAP=" + moved(config.Bootstrap.Hook)}
			if got, err := cmd.Output(); string(got) != c.want || cmd.ProcessState.ExitCode() != 143 {
				t.Errorf("got %q and %v, want %q and the exit code of a SIGTERM", got, err, c.want)
			}
		})
	}
}
