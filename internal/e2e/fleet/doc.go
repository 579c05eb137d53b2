// Package fleet measures the example operator with many clusters, on a real API server that has no
// controllers and no kubelets. docs/performance.md explains each figure.
package fleet
