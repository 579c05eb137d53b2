// Package lifecycle decides what to do next about a stateful system.
//
// A [Planner] does so for a whole cluster. Two of its parts also work alone, over objects that you manage
// yourself, under any names: [StopStart] and [Teardown].
//
// The package is pure. It does no I/O, is told the time, never modifies its inputs, and gives the
// same plan for any order of the observed objects. Package reconciler observes and executes for it.
//
// # One step at a time
//
// A plan is only the next step. Nothing remembers a position in a procedure: each plan is made afresh
// from the spec, the objects, and a small record of facts that is kept in a ConfigMap. So the operator
// can crash between any two writes, and the spec can change in the middle of anything.
//
// # A rollout, worked through
//
// The component db has three members, and db-0 is the primary. Someone changes its image. Each line is
// a plan, made once the effect of the one before it has been observed.
//
//  1. Create a pod that only pulls the new image. If it cannot, the rollout stops here, with every member
//     still running.
//  2. Record that the image pulls, and write the new template into the StatefulSet. Its update strategy is
//     OnDelete, so no pod restarts.
//  3. db-2 is outdated and is a replica. The primary confirms that db-1 replicates, so db-2 can be spared.
//     Record the step, and evict db-2.
//  4. Wait until db-2 is back and replicates. If it is not by the progress deadline, the plan is blocked,
//     and says why. The other two members are left alone.
//  5. The same for db-1.
//  6. Only the primary is outdated now. Record a switchover to db-1, and have the PodDisruptionBudget
//     allow no eviction, so that a node drain cannot take a second member down meanwhile.
//  7. Ask the engine to switch over. The call's outcome may be unknown, so wait until db-1 is the primary.
//  8. Record that the switchover is over, and open the PodDisruptionBudget again.
//  9. db-0 is a replica now, and is evicted like the others.
//  10. Every member is ready on the new template. Record it as the last known good revision.
//
// A step that takes a pod down or changes the record is planned twice. The first plan, from the cache,
// has only [plan.Plan.Needs], and asks for live reads. The second, from those, has the actions.
package lifecycle
