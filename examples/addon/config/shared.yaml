# Needs addons.example.com_sharedetcds.yaml, and the controller's flag --shared.
apiVersion: addons.example.com/v1alpha1
kind: SharedEtcd
metadata:
  name: shop
spec:
  image: 10.77.0.1:5000/lab/etcd:3.4.23
  members: 3
  storage: 1Gi
  terminationPolicy: Delete
