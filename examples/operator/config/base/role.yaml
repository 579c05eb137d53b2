# ../namespaced turns these two into a Role and a RoleBinding. The rules for Endpoints and Jobs can go if no Cluster uses them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ballast-operator
rules:
# Every Cluster.
- apiGroups: [ballast.dev]
  resources: [clusters]
  verbs: [get, list, watch, patch]
- apiGroups: [ballast.dev]
  resources: [clusters/status]
  verbs: [update]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [pods, secrets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Members that publish their own role, as Patroni's do. Without bind and escalate, they get no right that is not here.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [get, list, watch, create, update, delete]
# Patroni with dcs: endpoints.
- apiGroups: [""]
  resources: [endpoints]
  verbs: [get, list, watch, create, update, patch, delete]
# Hooks.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
# Optional: why a pod is stuck, and whether a namespace is being deleted.
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ballast-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ballast-operator}
subjects:
- {kind: ServiceAccount, name: ballast-operator}
