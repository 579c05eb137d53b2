package safety

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// adoptionInterval is how often an adoption that cannot begin is looked at. Nothing that it reads is watched.
const adoptionInterval = 10 * time.Second

// MayAdopt says whether a StatefulSet can be taken over with no pod restarted, and with no other owner left that
// could take its data away. A no lists all that stands in the way.
func MayAdopt(c snapshot.Component) Check {
	if waits := wrongSet(c); len(waits) > 0 {
		return no(decision.Block(waits...).After(adoptionInterval))
	}
	owners := oldOwners(c)
	needs := owners.AsPass().And(confirm(c))
	waits := slices.Concat(otherClusters(c), specDiffers(c), membersUnsettled(c), unconfirmed(c), owners.Waits)
	if len(waits) > 0 {
		return no(decision.Block(waits...).After(adoptionInterval)).given(needs)
	}
	return yes().given(needs)
}

func obstacle(target plan.Ref, remedy, format string, args ...any) plan.Wait {
	return plan.Wait{Reason: plan.AdoptionRefused, Target: target, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

func wrongSet(c snapshot.Component) []plan.Wait {
	set, field := c.Set(), c.Field("adopt", "uid")
	switch {
	case !set.Exists() || set.Terminating():
		return []plan.Wait{obstacle(c.SetRef(), "Correct "+c.Field("names", "statefulSet")+". To create a new, empty one instead, remove "+c.Field("adopt")+".",
			"there is no %s to adopt", c.SetRef())}
	case set.UID() != c.AdoptUID():
		return []plan.Wait{obstacle(c.SetRef(), "If it is the one to adopt, put its metadata.uid there.", "%s is %q, which is not the UID of %s", field, c.AdoptUID(), c.SetRef())}
	}
	return nil
}

func otherClusters(c snapshot.Component) []plan.Wait {
	return lo.FilterMap(c.Named(), func(o snapshot.Object, _ int) (plan.Wait, bool) {
		return obstacle(o.Ref(), "Have that one hand it back first.", "%s belongs to another cluster", o.Ref()), c.WrittenForAnother(o)
	})
}

// specDiffers finds what the spec would change. That must wait for an edit of its own, so that it is no surprise.
func specDiffers(c snapshot.Component) []plan.Wait {
	var waits []plan.Wait
	set := c.Set().Copy()
	differs := func(field, has string) {
		waits = append(waits, obstacle(c.SetRef(), "Adopt it as it is, and edit the spec afterwards.", "%s differs from %s, which has %s", field, c.SetRef(), has))
	}
	if r := c.Set().Range(); r != c.Workload().All() {
		differs(c.Field("replicas"), fmt.Sprintf("%s from ordinal %d", decision.Count(r.Replicas, "replica"), r.Start))
	}
	want := c.RenderedSet()
	if want.Spec.ServiceName != set.Spec.ServiceName {
		differs(c.Field("names", "headlessService"), fmt.Sprintf("the serviceName %q", set.Spec.ServiceName))
	}
	if has := describeVolumes(set); has != describeVolumes(want) {
		differs(c.Field("volumes"), has)
	}
	written, _ := c.WrittenTemplate()
	for _, t := range []*corev1.PodTemplateSpec{&written, &set.Spec.Template} {
		objects.Release(t, c.Binding().Selector())
		delete(t.Annotations, snapshot.RestartedAt)
	}
	if paths := objects.TemplateDifferences(written, set.Spec.Template); len(paths) > 0 {
		differs(c.Field("template"), "another "+strings.Join(paths[:min(len(paths), 3)], ", "))
	}
	return waits
}

func describeVolumes(set *appsv1.StatefulSet) string {
	volumes := lo.Map(set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim, _ int) string {
		text := fmt.Sprintf("the volume %s of %s", t.Name, t.Spec.Resources.Requests.Storage())
		if class := t.Spec.StorageClassName; class != nil {
			text += fmt.Sprintf(" in the class %q", *class)
		}
		return text
	})
	slices.Sort(volumes)
	return lo.CoalesceOrEmpty(strings.Join(volumes, " and "), "no volume")
}

// membersUnsettled finds a member that is missing, or that an unfinished rollout of the old manager has yet to restart.
func membersUnsettled(c snapshot.Component) []plan.Wait {
	const later = "The adoption begins by itself once that has passed."
	if !c.Set().Observed() {
		return []plan.Wait{obstacle(c.SetRef(), later, "%s has just been changed", c.SetRef())}
	}
	var waits []plan.Wait
	revision := c.Set().Copy().Status.UpdateRevision
	for ordinal := range min(c.Size(), c.Set().Range().End()) {
		name := c.Binding().Member(ordinal)
		switch pod := c.Pod(name); {
		case !pod.Exists() || pod.Terminating():
			waits = append(waits, obstacle(c.PodRef(name), later, "the pod of %s is missing, or is being deleted", name))
		case pod.Label(appsv1.StatefulSetRevisionLabel) != revision:
			waits = append(waits, obstacle(c.PodRef(name), "Let the old manager finish its rollout.", "%s runs an earlier template than %s has", name, c.SetRef()))
		case !c.Workload().HasVolumes(ordinal):
			waits = append(waits, obstacle(c.PodRef(name), "Mend that member first.", "a PVC of %s is missing, or is being deleted", name))
		}
	}
	return waits
}

// unconfirmed finds that the engine cannot say who has the data. It could not run such members safely either.
func unconfirmed(c snapshot.Component) []plan.Wait {
	const check = "The engine's page in the manual says what it needs of a template."
	primary, hasPrimary := c.Group().Primary()
	failed, anyFailed := lo.Find(c.Members(), snapshot.Member.Unconfirmed)
	switch {
	case c.Group().Initialized() == ha.No:
		state := lo.Map(c.Entry().State, func(o record.Object, _ int) string { return c.Ref(o.Kind, o.Name).String() })
		return []plan.Wait{obstacle(c.SetRef(), "Check "+c.Field("parameters")+". "+check, "the engine finds no data of %s in its state, %s", c.Name(), strings.Join(state, ", "))}
	case c.Ordered() && !hasPrimary:
		return []plan.Wait{obstacle(c.SetRef(), check, "no member of %s is known to be the primary", c.SetRef())}
	case c.Ordered() && primary.Unconfirmed():
		failed = primary
		fallthrough
	case !c.Ordered() && anyFailed:
		return []plan.Wait{obstacle(c.PodRef(failed.Name), check, "the operator cannot ask %s about its health: %s", failed.Name, failed.Err)}
	case c.CountMembers(snapshot.Member.Up) < max(c.Quorum(), 1):
		return []plan.Wait{obstacle(c.SetRef(), "Bring them back first.", "too few members of %s are up", c.SetRef())}
	}
	return nil
}

// oldOwners waits for each way in which the deletion of the StatefulSet's owner would still take the data, or what
// the pods need: a finalizer that cleans up, or an ownerReference on an object that Ballast does not take over.
func oldOwners(c snapshot.Component) decision.Decision {
	var d decision.Decision
	owners := c.Set().OwnerReferences()
	for _, ref := range owners {
		owner, read := ReadOwner(c.Cluster, ref)
		if d = d.And(read); len(owner.Finalizers()) > 0 && ref.UID != c.Owner().UID() {
			d.Waits = append(d.Waits, obstacle(owner.Ref(), "Stop its operator from managing it, and then remove those.",
				"%s owns %s, and its finalizers %q may delete the data when it goes", owner.Ref(), c.SetRef(), owner.Finalizers()))
		}
	}
	for _, ref := range lo.Ternary(len(owners) > 0, neededByPods(c), nil) {
		d = d.And(decision.ReadLive(ref))
		if owner, owned := lo.Find(c.Object(ref).OwnerReferences(), func(r metav1.OwnerReference) bool {
			return slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.UID == r.UID })
		}); owned {
			release := remedy.Kubectl(c.Cluster, "patch", ref.String(), `--type=merge -p '{"metadata":{"ownerReferences":null}}'`)
			d.Waits = append(d.Waits, obstacle(ref, "Keep it with "+release+".", "%s would be deleted with %s/%s, and the members need it", ref, owner.Kind, owner.Name))
		}
	}
	return d
}

func neededByPods(c snapshot.Component) []plan.Ref {
	set := c.Set().Copy()
	set.Spec.Template.Spec.Subdomain = set.Spec.ServiceName
	refs := []plan.Ref{c.Ref(objects.Service, c.MainService())}
	for _, named := range objects.References(set) {
		if kind := objects.Kind("v1/" + named.Kind); slices.Contains([]objects.Kind{objects.Secret, objects.ConfigMap, objects.ServiceAccount, objects.Service}, kind) {
			refs = append(refs, c.Ref(kind, named.Name))
		}
	}
	slices.SortFunc(refs, objects.Compare)
	return slices.DeleteFunc(slices.Compact(refs), func(ref plan.Ref) bool { return ref.Name == "" || c.IsEmbedders(ref) })
}

// ReadOwner returns the object that an ownerReference is to, if it still exists and the operator may read it.
func ReadOwner(c snapshot.Cluster, ref metav1.OwnerReference) (snapshot.Object, decision.Decision) {
	if ref.UID == c.Owner().UID() {
		return c.Owner(), decision.Pass()
	}
	kind := objects.Kind(ref.APIVersion + "/" + ref.Kind)
	read := decision.Decision{Needs: []plan.Need{{Ref: c.Ref(kind, ref.Name), From: plan.Live, Optional: true}}}
	owner, _ := lo.Find([]snapshot.Object{c.Object(c.Ref(kind, ref.Name)), c.Object(kind.Ref("", ref.Name))}, func(o snapshot.Object) bool { return o.UID() == ref.UID })
	return owner, read
}

// MayHandBack says whether the old manager would find the members as it left them.
func MayHandBack(c snapshot.Component) Check {
	e := c.Entry()
	refuse := func(why, remedy string) Check {
		return no(decision.Decision{Verdict: decision.Waiting, Waits: []plan.Wait{{
			Reason: plan.AdoptionRefused, Target: c.SetRef(), Blocked: true, Message: c.SetRef().String() + " cannot be handed back: " + why, Remedy: remedy,
		}}})
	}
	changed := func(revision string) bool { return revision != "" && revision != e.Adoption.Marks[objects.Revision] }
	switch {
	case !e.Adoption.Begun():
		return refuse("the record holds no adoption of it", "Unset handBack. To leave it running unmanaged, delete the owner with --cascade=orphan; without that flag, the termination policy may destroy the data.")
	case changed(c.Set().TemplateAnnotation(objects.Revision)) || slices.ContainsFunc(c.Pods(), func(pod snapshot.Pod) bool { return changed(pod.Revision()) }):
		return refuse("its template has changed since the adoption", "Revert the template, or unset handBack.")
	case e.Adoption.Labelling || c.Contested():
		return yes()
	case c.Down():
		return refuse("it is not running, and the old manager may not start it in order", "Start it first.")
	case e.Switchover.To != "" || e.Rebuild.Member != "" || e.Joining+e.Leaving != "" || len(c.Amendments()) > 0 || !c.Set().Exists() || c.Set().Terminating():
		return no(decision.Pending()) // the other rules finish what has begun
	}
	return yes()
}
