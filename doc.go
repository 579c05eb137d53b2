// Package ballast runs the lifecycle of stateful systems on Kubernetes from inside your operator.
// This package has no code of its own. To get started, follow docs/tutorial.md; docs/glossary.md
// defines the terms.
//
// Each reconcile has three steps, and only the middle one makes decisions:
//
//	observe (I/O)  ->  Planner.Plan(desired, observed) (pure)  ->  execute (I/O)
//
// The pure packages need no client:
//
//   - [github.com/ballast-k8s/ballast/topology] defines the spec and the status that you embed in a CRD.
//   - [github.com/ballast-k8s/ballast/lifecycle] plans the next step for a cluster, or for your own StatefulSets.
//   - [github.com/ballast-k8s/ballast/plan] is what it returns: actions and waits, each with its reason.
//   - [github.com/ballast-k8s/ballast/ha] chooses the next primary, and defines the engine interface.
//   - [github.com/ballast-k8s/ballast/images] rewrites image references to use a mirror.
//
// An engine adapts one system to Ballast. Each is a package below ha, such as
// [github.com/ballast-k8s/ballast/ha/patroni].
//
// The rest use controller-runtime:
//
//   - [github.com/ballast-k8s/ballast/lifecycle/reconciler] is a complete controller, or one call in yours. Start here.
//   - [github.com/ballast-k8s/ballast/lifecycle/admission] is a webhook that refuses a bad spec.
//   - [github.com/ballast-k8s/ballast/plan/executor] applies a plan.
//   - [github.com/ballast-k8s/ballast/lifecycle/lifecycletest] tests a reconciler with injected faults, inside go test.
//   - [github.com/ballast-k8s/ballast/lifecycle/contract] tests an engine against the real system, with a sick member.
package ballast
