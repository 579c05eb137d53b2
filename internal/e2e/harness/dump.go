package harness

import (
	"context"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// dump logs what a person needs to understand a failure once the namespace is gone.
func (e *Env) dump() {
	var b strings.Builder
	section := func(title, text string, lines int) {
		all := strings.Split(strings.TrimSpace(text), "\n")
		fmt.Fprintf(&b, "\n----- %s\n%s\n", title, strings.Join(all[max(0, len(all)-lines):], "\n"))
	}
	show := func(lines int, args ...string) {
		out, err := e.kubectl("", args...)
		if err != nil {
			out = err.Error()
		}
		section("kubectl "+strings.Join(args, " "), out, lines)
	}

	show(40, "get", "clusters.ballast.dev", "-o", `jsonpath={range .items[*]}{.metadata.annotations.ballast\.dev/*} `+
		`{.metadata.finalizers} generation {.metadata.generation}{"\n"}{.status.components}{"\n"}`+
		`{range .status.conditions[*]}{.type}={.status} {.reason} ({.observedGeneration}): {.message}{"\n"}{end}{end}`)
	show(40, "get", "statefulsets,pods,persistentvolumeclaims,poddisruptionbudgets,endpointslices,secrets")
	show(40, "get", "pods,configmaps,endpoints", "-o",
		`jsonpath={range .items[?(@.metadata.name!="kube-root-ca.crt")]}{.kind}/{.metadata.name} {.metadata.annotations} {.data}{"\n"}{end}`)
	show(20, "events")
	var pods corev1.PodList
	if err := e.Client.List(context.Background(), &pods); err == nil {
		for _, pod := range pods.Items {
			show(20, "logs", pod.Name, "--all-containers", "--tail=20")
		}
	}
	for i, o := range e.operators {
		var writes strings.Builder
		for _, r := range o.Requests() {
			if r.IsWrite() {
				fmt.Fprintln(&writes, r)
			}
		}
		section(fmt.Sprintf("operator %d's writes", i+1), writes.String(), 40)
		log, err := os.ReadFile(o.log.Name())
		if err != nil {
			log = []byte(err.Error())
		}
		section(fmt.Sprintf("operator %d's log", i+1), string(log), 30)
	}
	e.Log(b.String())
}
