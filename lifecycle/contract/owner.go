package contract

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/topology"
)

const (
	ownerGroup = "test.ballast.dev"
	// clusterName is the name of every owner. Each has a namespace to itself.
	clusterName = "contract"
)

// owner is the suite's own kind, so that no operator on the Kubernetes cluster acts on the suite's clusters.
type owner struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   topology.Spec   `json:"spec"`
	Status topology.Status `json:"status,omitzero"`
}

func (o *owner) DeepCopyObject() runtime.Object {
	return &owner{o.TypeMeta, *o.ObjectMeta.DeepCopy(), *o.Spec.DeepCopy(), *o.Status.DeepCopy()}
}

type ownerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []owner `json:"items"`
}

func (l *ownerList) DeepCopyObject() runtime.Object {
	out := &ownerList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*owner))
	}
	return out
}

func ownerDefinition() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "contracts." + ownerGroup},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: ownerGroup, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Contract", Plural: "contracts"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

func newScheme() (*runtime.Scheme, error) {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: ownerGroup, Version: "v1"}
	scheme.AddKnownTypeWithName(version.WithKind("Contract"), &owner{})
	scheme.AddKnownTypeWithName(version.WithKind("ContractList"), &ownerList{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme, errors.Join(clientscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme))
}

// apiServer holds the uncached clients of one Kubernetes cluster.
type apiServer struct {
	config *rest.Config
	live   client.Client
	typed  kubernetes.Interface
}

// loadConfig reads only the files in KUBECONFIG. The usual fallbacks, ~/.kube/config and a pod's service
// account, could lead to a cluster that matters.
func loadConfig() (*rest.Config, error) {
	paths := os.Getenv(clientcmd.RecommendedConfigPathEnvVar)
	if paths == "" {
		return nil, errors.New("KUBECONFIG is not set; set it to a Kubernetes cluster that is meant for tests")
	}
	files, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(paths)}).Load()
	if err != nil {
		return nil, fmt.Errorf("KUBECONFIG=%s: %w", paths, err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*files, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("KUBECONFIG=%s: %w", paths, err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, nil
}

// connect returns once the Kubernetes cluster serves the owner's kind.
func connect(ctx context.Context, patience time.Duration) (s apiServer, err error) {
	// Without a logger, controller-runtime prints a stack trace. One that the caller has set stays.
	log.SetLogger(logr.Discard())
	scheme, err := newScheme()
	if err != nil {
		return s, err
	}
	if s.config, err = loadConfig(); err != nil {
		return s, err
	}
	if s.live, err = client.New(s.config, client.Options{Scheme: scheme}); err != nil {
		return s, err
	}
	if s.typed, err = kubernetes.NewForConfig(s.config); err != nil {
		return s, err
	}
	if err := s.live.Create(ctx, ownerDefinition()); client.IgnoreAlreadyExists(err) != nil {
		return s, fmt.Errorf("installing the kind Contract: %w", err)
	}
	return s, await(ctx, patience, "the kind Contract to be served", func(ctx context.Context) error {
		return s.live.List(ctx, &ownerList{}, client.Limit(1))
	})
}
