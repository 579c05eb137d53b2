# The operator for every namespace. ../crd is apart, so that deleting this deletes no Cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ballast-system
resources:
- namespace.yaml
- ../base
components:
- ../nodes
