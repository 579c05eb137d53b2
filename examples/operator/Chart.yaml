apiVersion: v2
name: ballast-operator
description: Ballast's example operator. The templates read config/ and monitoring/, so kustomize and Helm install the same objects.
version: 0.2.0
kubeVersion: ">=1.27.0-0"
