package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The planner sees an old manager only by what it does. This file knows how to stop two of them beforehand.

// helmFindings gives the steps that end a release and keep its objects. An uninstall heeds the keep annotation only in
// the release's own manifest, but an upgrade heeds it on the live object. So the release is first upgraded to nothing.
func helmFindings(set *appsv1.StatefulSet) []finding {
	release := set.Annotations["meta.helm.sh/release-name"]
	if len(validation.IsDNS1123Subdomain(release)) > 0 { // there is none, or it would not be safe to paste
		return nil
	}
	return []finding{{text: fmt.Sprintf(`Helm installed it. An upgrade of the release %[2]s would block the Cluster, and an uninstall would stop the members.
To end the release and keep its objects, before or after the adoption:
  helm -n %[1]s get manifest %[2]s | kubectl -n %[1]s annotate --overwrite -f - helm.sh/resource-policy=keep &&
  empty=$(mktemp -d) && printf 'apiVersion: v2\nname: empty\nversion: 1.0.0\n' >"$empty/Chart.yaml" &&
  helm -n %[1]s upgrade %[2]s "$empty" && helm -n %[1]s uninstall %[2]s`, set.Namespace, release)}}
}

// zalandoController is the annotation by which Zalando's operator knows its resources. It ignores one that names another.
const zalandoController = "acid.zalan.do/controller"

func (s *session) zalandoFindings(ctx context.Context, set *appsv1.StatefulSet) []finding {
	if set.Labels["application"] != "spilo" {
		return nil
	}
	var resource unstructured.Unstructured
	resource.SetAPIVersion("acid.zalan.do/v1")
	resource.SetKind("postgresql")
	err := s.client.Get(ctx, client.ObjectKeyFromObject(set), &resource)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || resource.GetAnnotations()[zalandoController] == "ballast" {
		return nil
	}
	// If the resource cannot be read, it may well be there.
	return []finding{{blocks: true, text: fmt.Sprintf("Zalando's operator manages it, and deletes its PVCs when postgresql/%[2]s goes. Have it let go first:\n"+
		"  kubectl -n %[1]s annotate --overwrite postgresqls.acid.zalan.do %[2]s %[3]s=ballast", set.Namespace, set.Name, zalandoController)}}
}
