package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// firstRelease is the commit that every later operator must take clusters over from.
const firstRelease = "c8c2c84"

// releasedOperator returns the example operator of the first release. Unless BALLAST_E2E_RELEASED names one,
// it is built from the repository's history.
var releasedOperator = sync.OnceValues(func() (string, error) {
	if binary := os.Getenv("BALLAST_E2E_RELEASED"); binary != "" {
		return binary, nil
	}
	source, archive, binary := filepath.Join(suite.dir, "release"), filepath.Join(suite.dir, "release.tar"), filepath.Join(suite.dir, "released-operator")
	for _, c := range [][]string{
		{"git", "-C", root, "archive", "--prefix=release/", "--output", archive, firstRelease},
		{"tar", "-C", suite.dir, "-xf", archive},
		{"go", "-C", source, "build", "-o", binary, "./examples/operator"},
	} {
		if _, err := output(exec.Command(c[0], c[1:]...)); err != nil {
			return "", err
		}
	}
	return binary, nil
})

// StartReleasedOperator is [Env.StartOperator] for the operator of the first release.
func (e *Env) StartReleasedOperator(flags ...string) *Operator {
	e.Helper()
	binary, err := releasedOperator()
	e.Must(err)
	return e.startOperator(binary, flags)
}

// Upgrade replaces the process with one of the operator under test.
func (o *Operator) Upgrade() {
	o.env.Helper()
	o.Kill()
	o.binary = suite.operator
	o.Start()
}
