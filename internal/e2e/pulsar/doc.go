// Package pulsar tests examples/specs/pulsar.yaml on the lab. It is a module of its own, so that no
// other test compiles Pulsar's client. `make pulsar` runs it.
package pulsar
