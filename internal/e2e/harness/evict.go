package harness

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/policy/v1"
)

// TryEviction returns the API server's first answer to a dry run of a pod's eviction. The server refuses while a changed
// PodDisruptionBudget has its old status, and the usual clients then sleep ten seconds and ask again.
func (e *Env) TryEviction(pod string) error {
	e.Helper()
	policy, err := typed.NewForConfig(suite.config)
	e.Must(err)
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: e.Namespace, Name: pod},
		DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	}
	return policy.RESTClient().Post().AbsPath("/api/v1").Namespace(e.Namespace).Resource("pods").Name(pod).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(e.Context()).Error()
}
