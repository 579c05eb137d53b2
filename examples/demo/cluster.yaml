apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: shop
spec:
  terminationPolicy: Delete
  components:
  - name: postgres
    engine: patroni
    image: registry.example.com/patroni:4
    replicas: 3
    storage: 1Gi
