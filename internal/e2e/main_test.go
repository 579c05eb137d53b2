package e2e

import (
	"os"
	"testing"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
