//go:build contract

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/examples/addon/internal/etcd"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

// TestContractEtcd needs a Kubernetes cluster in KUBECONFIG; see docs/contract.md.
func TestContractEtcd(t *testing.T) {
	contract.Run(t, contract.Suite{
		Planner: lifecycle.Planner{Engines: []ha.Engine{etcd.Engine()}},
		Spec: topology.Spec{Components: []topology.Component{{
			Name: "etcd", Engine: "etcd", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
			Image:     cmp.Or(os.Getenv("BALLAST_E2E_REGISTRY"), "10.77.0.1:5000") + "/lab/etcd:3.4.23",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
			// Process 1 cannot be frozen, and a frozen process takes its whole grace period to stop.
			Template: &runtime.RawExtension{Raw: []byte(`{"spec": {"shareProcessNamespace": true, "terminationGracePeriodSeconds": 5}}`)},
		}}},
		Write: func(ctx context.Context, c *contract.Cluster, n int) error {
			_, err := callKV(ctx, c, "put", keyRange{Key: []byte(strconv.Itoa(n))})
			return err
		},
		Verify: func(ctx context.Context, c *contract.Cluster, acknowledged []int) ([]int, error) {
			stored, err := callKV(ctx, c, "range", keyRange{Key: []byte("0"), End: []byte(":")}) // the colon follows the digits
			return slices.DeleteFunc(acknowledged, func(n int) bool { return stored[strconv.Itoa(n)] }), err
		},
		Stall: func(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
			return c.Freeze(ctx, member, "etcd ")
		},
	})
}

// keyRange is a request about keys. JSON holds bytes in base64, as etcd's gateway wants them.
type keyRange struct {
	Key []byte `json:"key"`
	End []byte `json:"range_end,omitempty"`
}

// callKV sends a request to any ready member, and returns the keys in its answer.
func callKV(ctx context.Context, c *contract.Cluster, method string, body keyRange) (map[string]bool, error) {
	address, err := c.ServiceAddress(ctx)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(body) // bytes
	url := "http://" + net.JoinHostPort(address, strconv.Itoa(etcd.ClientPort)) + "/v3/kv/" + method
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	var answer struct{ KVs []keyRange }
	err = json.NewDecoder(response.Body).Decode(&answer)
	keys := map[string]bool{}
	for _, kv := range answer.KVs {
		keys[string(kv.Key)] = true
	}
	return keys, err
}
