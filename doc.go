// Package ballast runs the lifecycle of stateful systems on Kubernetes from inside your operator.
// This package is only a map.
//
//	observe (I/O)  ->  Planner.Plan(desired, observed) (pure)  ->  execute (I/O)
//
// The pure packages need no client:
//
//   - [github.com/ballast-k8s/ballast/topology] is the spec and the status, as they go into a CRD.
//   - [github.com/ballast-k8s/ballast/lifecycle] plans the next step of a cluster, or of objects of your own.
//   - [github.com/ballast-k8s/ballast/plan] is what it returns: actions and waits, each with its reason.
//   - [github.com/ballast-k8s/ballast/ha] decides who leads next, and says what an engine is.
//   - [github.com/ballast-k8s/ballast/images] points images at a mirror.
//
// The engines are below ha, one package each, such as [github.com/ballast-k8s/ballast/ha/patroni].
//
// The rest use controller-runtime:
//
//   - [github.com/ballast-k8s/ballast/lifecycle/reconciler] is a whole controller, or one call in yours. Start here.
//   - [github.com/ballast-k8s/ballast/plan/executor] applies a plan.
//   - [github.com/ballast-k8s/ballast/lifecycle/lifecycletest] tries a reconciler against faults, inside go test.
package ballast
