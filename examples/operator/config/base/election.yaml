apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ballast-operator-election
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ballast-operator-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ballast-operator-election}
subjects:
- {kind: ServiceAccount, name: ballast-operator}
