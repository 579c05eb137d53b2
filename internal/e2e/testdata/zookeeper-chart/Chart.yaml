apiVersion: v2
name: zookeeper
description: A ZooKeeper with a fixed list of servers, which Kubernetes rolls. It is something to adopt.
version: 1.0.0
