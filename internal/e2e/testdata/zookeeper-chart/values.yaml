replicaCount: 3
image: 10.77.0.1:5000/lab/zookeeper:3.8.0
