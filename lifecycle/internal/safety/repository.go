package safety

import (
	"strings"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// MayUseRepository says whether a pod could mount a repository, and open it.
func MayUseRepository(c snapshot.Component, r topology.Repository) Check {
	var reads decision.Decision
	var waits []plan.Wait
	lacks := func(ref plan.Ref, problem, remedy string) {
		waits = append(waits, plan.Wait{
			Reason: plan.RepositoryMissing, Target: ref, Blocked: true,
			Message: ref.String() + ", which a repository of " + c.Name() + " needs, " + problem, Remedy: remedy,
		})
	}
	if ref := c.Ref(objects.Claim, r.ClaimName); r.ClaimName != "" {
		reads = decision.ReadLive(ref)
		if pvc := c.Object(ref); !pvc.Exists() || pvc.Terminating() {
			lacks(ref, "is missing or is being deleted", "Create it, or name another.")
		}
	}
	for _, secret := range render.RepositorySecrets(r) {
		ref, remedy := c.Ref(objects.Secret, secret.Name), "Give it the keys "+strings.Join(secret.Keys, " and ")+"."
		reads = reads.And(decision.ReadLive(ref))
		switch missing := c.MissingKeys(snapshot.Credential{Ref: ref, Keys: secret.Keys}); {
		case !c.Object(ref).Exists():
			lacks(ref, "is missing", remedy)
		case len(missing) > 0:
			lacks(ref, "has no key "+strings.Join(missing, " or "), remedy)
		}
	}
	if len(waits) == 0 {
		return yes().given(reads)
	}
	return no(decision.WaitFor(waits...).After(decision.UnwatchedInterval)).given(reads)
}
