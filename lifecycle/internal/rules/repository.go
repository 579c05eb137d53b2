package rules

import (
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// AwaitRepository keeps a repository that is not there out of the pod template, as a member could not start with it.
func AwaitRepository(c snapshot.Component) decision.Decision {
	if !c.Archives() || c.Set().TemplateAnnotation(objects.Repository) == c.RepositoryDigest() {
		return decision.Pass()
	}
	check := safety.MayUseRepository(c, *c.OwnBackups().Repository)
	if !check.OK {
		return check.Wait()
	}
	return check.Before(decision.Pass())
}
