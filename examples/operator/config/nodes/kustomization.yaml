# The right to read Nodes, by which cordons and drain taints move a primary. ../cluster has it; ../namespaced can add it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- role.yaml
