apiVersion: acme.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  image: 10.77.0.1:5000/lab/patroni:3.0.2
  instances: 3
