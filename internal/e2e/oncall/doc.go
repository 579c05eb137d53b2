// Package oncall tests examples/operator/monitoring with the programs that read it. It needs no cluster: run `make oncall`.
package oncall
