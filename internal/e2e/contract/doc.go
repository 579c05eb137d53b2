// Package contract runs the contract suite on the shipped engines. Its tests have the build tag contract,
// because they take hours; see docs/contract.md.
package contract
