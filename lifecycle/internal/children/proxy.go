package children

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// refreshUpstreamLogin annotates a proxy's pods while its upstream's passwords rotate. That has the kubelet refresh
// their files at once, and not within a minute or two, in which the proxy could admit no new client.
func refreshUpstreamLogin(c snapshot.Component, planned []plan.Action) (actions []plan.Action) {
	upstream, found := c.Upstream()
	if !found || !upstream.Rotating() {
		return nil
	}
	digest := upstream.Entry().Credentials.Digest
	for _, pod := range c.Pods() {
		if !pod.Terminating() && !writes(planned, pod.Ref()) {
			want := pod.Metadata()
			metav1.SetMetaDataAnnotation(want, objects.UpstreamLogin, digest)
			actions = append(actions, decision.Relabel(decision.StageChildren, pod.Object, want, plan.UpdateObject, "have the kubelet refresh its password for "+upstream.Name())...)
		}
	}
	return decision.Alone(actions...)
}
