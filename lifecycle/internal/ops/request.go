package ops

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/spelling"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rememberedRequests bounds the record. A request that is still on the owner is never forgotten.
const rememberedRequests = 32

// Request is an annotation that people put on the owner. Each value gets one answer, which is recorded.
type Request struct {
	Key string
	// Risky requests can lose data. They name its identity, and their answers outlast them.
	Risky bool
	// DuringTeardown says that it is answered even while the owner is being deleted.
	DuringTeardown bool
	// Address finds what a value names.
	Address func(c snapshot.Cluster, subject string) ([]Addressee, error)
	// Accept returns the change of the record that begins the operation, or why it is refused.
	Accept func(c snapshot.Component, r Asked) (decision.Decision, error)
}

// Addressee is a component, and perhaps one of its members or hooks.
type Addressee struct{ Component, Part string }

// Asked is one request, as it reaches one component.
type Asked struct {
	// Digest identifies the request in the record.
	Digest string
	// Part is the member or the hook's event that it names, if any.
	Part string
}

// Present is a request that is on the owner.
type Present struct {
	Request
	Value, Digest string
}

// PresentRequests returns those that are on the owner, in the order of the table.
func PresentRequests(c snapshot.Cluster) []Present {
	var present []Present
	for _, op := range table() {
		for _, r := range op.Requests {
			r.Key = c.Key(r.Key)
			if value, asked := c.Owner().LookupAnnotation(r.Key); asked {
				present = append(present, Present{r, value, objects.Digest(r.Key, value)})
			}
		}
	}
	return present
}

// withdrawn reports whether a request that was accepted is no longer on the owner.
func withdrawn(c snapshot.Component, digest string) bool {
	return !slices.ContainsFunc(PresentRequests(c.Cluster), func(p Present) bool { return p.Digest == digest })
}

// AnswerRequests gives each new request its one answer. It returns all answers that are worth keeping, and
// the decisions that follow from the new ones.
func AnswerRequests(c snapshot.Cluster) (snapshot.Answers, []decision.Scoped) {
	answers, present := c.Answers(), PresentRequests(c)
	if c.RecordErr() != nil || c.SpecErr() != nil && !c.Deleting() {
		return answers, nil
	}
	var decided []decision.Scoped
	for _, r := range present {
		if _, answered := answers.To(r.Digest); answered || c.TearingDown() && !r.DuringTeardown {
			continue
		}
		subject, _, _ := strings.Cut(r.Value, "#")
		addressees, err := r.Address(c, strings.TrimSpace(subject))
		if err != nil && r.Risky { // no identity ever comes back, so there is nothing to remember
			answers.Unaddressed = append(answers.Unaddressed, record.Request{Digest: r.Digest, Refusal: err.Error()})
			continue
		}
		for _, to := range addressees {
			component, _ := c.Component(to.Component)
			d, refusal := r.Accept(component, Asked{r.Digest, to.Part})
			c, err = d.Result(component).Cluster, errors.Join(err, refusal)
			decided = append(decided, decision.Scoped{Component: to.Component, Decision: d})
		}
		answer := record.Request{Digest: r.Digest, Risky: r.Risky}
		if err != nil {
			answer.Refusal = err.Error()
		}
		// An answer is final, so it must not rest on a cache.
		answers.Recorded, decided = append(answers.Recorded, answer), append(decided, decision.Scoped{Decision: decision.Decision{Live: true}})
	}
	answers.Recorded = worthKeeping(answers.Recorded, present)
	return answers, decided
}

func worthKeeping(answers []record.Request, present []Present) []record.Request {
	excess := len(answers) - rememberedRequests
	return lo.Filter(answers, func(a record.Request, i int) bool {
		return a.Risky && i >= excess || slices.ContainsFunc(present, func(r Present) bool { return r.Digest == a.Digest })
	})
}

// Refusals warns of each refused request that is still on the owner, and of each that is unknown.
func Refusals(c snapshot.Cluster) []plan.Wait {
	var warnings []plan.Wait
	for _, r := range PresentRequests(c) {
		if answer, _ := c.Answers().To(r.Digest); answer.Refusal != "" {
			warnings = append(warnings, plan.Wait{
				Reason: plan.RequestRefused, Target: c.Owner().Ref(),
				Message: fmt.Sprintf("%s=%.100q was not carried out: %s", r.Key, r.Value, answer.Refusal),
				Remedy:  "Remove it with " + remedy.Unannotate(c, r.Key) + `. To ask again, add "#" and any new text to the value.`,
			})
		}
	}
	return append(warnings, misspelt(c)...)
}

// misspelt warns of annotations under Ballast's prefix that are no request. Those of a later release are among them.
// In an embedder's domain, which has other uses too, it warns only of what is nearly one.
func misspelt(c snapshot.Cluster) []plan.Wait {
	const prefix = "ballast.dev/"
	known := []string{c.Key(topology.PausedAnnotation)}
	for _, op := range table() {
		known = append(known, lo.Map(op.Requests, func(r Request, _ int) string { return c.Key(r.Key) })...)
	}
	names := lo.Map(known, func(key string, _ int) string { return path.Base(key) })
	written := c.OwnerAnnotations()
	return lo.FilterMap(c.Owner().AnnotationKeys(), func(key string, _ int) (plan.Wait, bool) {
		ours := strings.HasPrefix(key, prefix)
		if lo.HasKey(written, key) || slices.Contains(known, key) || !ours && !strings.HasPrefix(key, c.Key(prefix)) {
			return plan.Wait{}, false
		}
		w := plan.Wait{
			Reason: plan.RequestRefused, Target: c.Owner().Ref(),
			Message: key + " is no request, and has no effect", Remedy: "Remove it with " + remedy.Unannotate(c, key) + ".",
		}
		near := spelling.Nearest(path.Base(key), names)
		if near != "" {
			w.Message += fmt.Sprintf("; did you mean %q?", c.Key(prefix+near))
		}
		return w, ours || near != ""
	})
}
