// Package reconciler runs a [lifecycle.Planner] inside a controller-runtime operator.
//
// Each reconcile takes one step for one cluster. It reads what the planner asks for, applies the plan
// that the planner then returns, and hands the plan's status back to you. The planner makes the
// decisions, and what must outlive the process is stored in the cluster, so the operator can be
// restarted at any moment. A cluster that has nothing to do costs no request to the API server.
//
// [For] is a whole controller. To keep a Reconcile of your own, make a [Reconciler] with [New],
// set up its watches with [Reconciler.Watch], and call [Reconciler.Reconcile] from yours.
package reconciler
