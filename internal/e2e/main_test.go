package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

func TestMain(m *testing.M) {
	if flag.Parse(); *soakDuration == 0 { // the soak runs only when it is given a duration
		skip := flag.Lookup("test.skip").Value
		_ = skip.Set(strings.TrimPrefix(skip.String()+"|^TestLabSoak$", "|")) // a string flag takes any value
	}
	os.Exit(harness.Main(m))
}
