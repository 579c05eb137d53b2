apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ballast-do-not-terminate
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [ballast.dev]
      apiVersions: ["*"]
      resources: [clusters]
      operations: [DELETE]
  validations:
  # A namespace that is being deleted takes the volumes anyway. A refusal would only keep it from ever going.
  - expression: >-
      !has(oldObject.spec.terminationPolicy) || oldObject.spec.terminationPolicy != 'DoNotTerminate' ||
      has(namespaceObject.metadata.deletionTimestamp)
    reason: Forbidden
    message: its spec.terminationPolicy is DoNotTerminate; first set that to Halt, which keeps the data, or to Delete
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ballast-do-not-terminate
spec:
  policyName: ballast-do-not-terminate
  validationActions: [Deny]
