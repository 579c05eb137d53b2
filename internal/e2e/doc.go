// Package e2e tests the built example operator against real Kubernetes and real databases.
//
// `make e2e` runs it on the lab. docs/lab.md says how to use another cluster, and how to write a test.
// Tests named TestFounding… cover the failures that Ballast exists to prevent, and are quick enough for every commit.
// Tests named TestLab… need the lab's node controls or its audit log.
package e2e
