// Clientgo is an operator for Patroni that was written without Ballast, on plain client-go, and has
// since adopted four of its features: the cordon policy, ordered stop and start, mirrors and teardown.
// Its objects keep their names and labels, and no pod restarts for the change.
//
//	kubectl apply --server-side -f examples/clientgo/config/crd.yaml
//	go run ./examples/clientgo --ballast=false           # the operator as it was
//	kubectl apply -f examples/clientgo/config/sample.yaml
//	go run ./examples/clientgo --cordon-policy=Switchover --mirror=docker.io=registry.example.com/hub
//
// ballast.go and apply.go are what it added. It needs KUBECONFIG, and a route to the pods.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/topology"
)

func main() {
	var o operator
	o.bind(flag.CommandLine)
	flag.Parse()
	if err := o.start(); err != nil {
		fmt.Fprintln(os.Stderr, "clientgo:", err)
		os.Exit(1)
	}
}

func (o *operator) bind(f *flag.FlagSet) {
	f.StringVar(&o.namespace, "namespace", "default", "manage the Databases in this namespace")
	f.BoolVar(&o.ballast, "ballast", true, "false runs the operator as it was before it adopted Ballast")
	f.Func("cordon-policy", "Switchover moves a primary off a cordoned node (default Ignore)", func(text string) error {
		if o.nodePolicy.Cordon = topology.CordonPolicy(text); text != string(topology.CordonIgnore) && text != string(topology.CordonSwitchover) {
			return errors.New("want Ignore or Switchover")
		}
		return nil
	})
	f.Func("mirror", "pull images of `FROM=TO` from TO instead; it may be repeated", func(text string) error {
		from, to, found := strings.Cut(text, "=")
		if !found {
			return errors.New("want FROM=TO")
		}
		o.imagePolicy.Mirrors = append(o.imagePolicy.Mirrors, images.Mirror{From: from, To: to})
		return o.imagePolicy.Validate(field.NewPath("images")).ToAggregate()
	})
}

func (o *operator) start() error {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("no cluster to connect to; set KUBECONFIG: %w", err)
	}
	config.QPS, config.Burst = 50, 100
	if o.kube, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if o.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return o.run(ctx)
}
