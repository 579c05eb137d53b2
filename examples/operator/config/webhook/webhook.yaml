apiVersion: v1
kind: Service
metadata: {name: ballast-operator-webhook, namespace: ballast-system}
spec:
  selector: {app.kubernetes.io/name: ballast-operator}
  ports:
  - {port: 443, targetPort: 9443}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: ballast-operator-webhook, namespace: ballast-system}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: ballast-operator-webhook, namespace: ballast-system}
spec:
  secretName: ballast-operator-webhook
  dnsNames: [ballast-operator-webhook.ballast-system.svc]
  issuerRef: {name: ballast-operator-webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ballast-operator
  annotations:
    cert-manager.io/inject-ca-from: ballast-system/ballast-operator-webhook
webhooks:
- name: clusters.ballast.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  # The planner makes the same checks, so no edit or request need wait for an operator that is down.
  failurePolicy: Ignore
  timeoutSeconds: 5
  clientConfig:
    service: {name: ballast-operator-webhook, namespace: ballast-system, path: /validate-ballast-dev-v1alpha1-cluster}
  rules:
  - {apiGroups: [ballast.dev], apiVersions: [v1alpha1], resources: [clusters], operations: [CREATE, UPDATE]}
