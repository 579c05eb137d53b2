// Package harness gives each end-to-end test a namespace, operator processes that it can kill or interrupt,
// and waits that explain themselves when they time out. It names no engine.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// root is the repository, seen from the directory in which `go test` runs the tests.
	root = "../.."
	// labRegistry is the registry that the specs in examples/specs name.
	labRegistry = "10.77.0.1:5000"
)

// suite is what all tests share. Main fills it in before the first one starts.
var suite struct {
	config   *rest.Config
	client   client.WithWatch
	operator string
	registry string
	// dir is for what the tests build.
	dir string
}

// Main connects to the cluster that KUBECONFIG names, installs the Cluster kind and runs the tests.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "ballast-e2e")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = setUp(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		return 1
	}
	return m.Run()
}

func setUp(dir string) error {
	// Falling back on ~/.kube/config could run the tests on a cluster that matters.
	if os.Getenv("KUBECONFIG") == "" {
		return fmt.Errorf("KUBECONFIG is not set; run `make e2e`, or see docs/lab.md")
	}
	log.SetLogger(logr.Discard())
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	suite.config, suite.dir = config, dir
	if suite.client, err = client.NewWithWatch(config, client.Options{}); err != nil {
		return err
	}
	suite.registry = cmp.Or(os.Getenv("BALLAST_E2E_REGISTRY"), labRegistry)

	commands := [][]string{
		{"kubectl", "apply", "--server-side", "-k", filepath.Join(root, "examples/operator/config/crd")},
		// --for=condition fails outright on a new definition, whose conditions are still null.
		{"kubectl", "wait", `--for=jsonpath={.status.acceptedNames.kind}=Cluster`, "crd/clusters.ballast.dev"},
		{"kubectl", "wait", "--for=condition=Established", "crd/clusters.ballast.dev"},
	}
	if suite.operator = os.Getenv("BALLAST_E2E_OPERATOR"); suite.operator == "" {
		suite.operator = filepath.Join(dir, "operator")
		commands = append(commands, []string{"go", "-C", root, "build", "-o", suite.operator, "./examples/operator"})
	}
	for _, c := range commands {
		if out, err := exec.Command(c[0], c[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", c, err, out)
		}
	}
	return nil
}
