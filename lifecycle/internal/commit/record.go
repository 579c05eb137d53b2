package commit

import (
	"cmp"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/plan"
)

// writeRecord returns the write of the record, if something was decided about a component and the record
// would then say anything new.
func (d *Draft) writeRecord() decision.Decision {
	if len(d.saved) == 0 {
		return decision.Pass()
	}
	c := d.cluster
	stored, next := c.StoredRecord(), c.StoredRecord()
	next.OwnerKind, next.OwnerUID, next.Termination = c.OwnerKind(), c.Owner().UID(), c.Termination()
	next.OwnerNamespace = c.OwnerNamespace()
	next.Kinds, next.Requests = c.Kinds(), c.Answers().Recorded
	var news []string
	for _, name := range d.saved {
		next.Components[name] = d.Component(name).Entry()
		if !next.Components[name].Equal(stored.Components[name]) {
			news = append(news, d.news(name)...)
		}
	}
	for _, name := range d.forgotten {
		delete(next.Components, name)
	}

	configMap := c.RecordConfigMap()
	metadata := configMap.Metadata()
	if c.SpecErr() == nil {
		objects.SetCommon(metadata, c.SpecMetadata())
	}
	if c.HasLabel(configMap) && next.Equal(stored) && len(decision.MetadataChanges(configMap.Metadata(), metadata)) == 0 {
		return decision.Pass()
	}
	var old *corev1.ConfigMap
	if configMap.Exists() {
		old = configMap.Copy().(*corev1.ConfigMap)
	}
	message := "record " + cmp.Or(strings.Join(lo.Uniq(news), "; "), "what a teardown needs")
	written := next.Store(c.Namespace(), c.Owner().Name(), c.Domain(), old)
	if c.SpecErr() == nil {
		objects.SetCommon(written, c.SpecMetadata())
	}
	a := decision.Update(decision.StageRecord, written, plan.Remember, message)
	if !configMap.Exists() {
		a.Verb = plan.Create
	}
	// Taking over an earlier owner's record is as grave as any step.
	return decision.Decision{Actions: []plan.Action{a}, Live: configMap.Exists() && !c.RecordIsOwners()}
}

// news returns the sentences of those changes to a component's entry that changed anything.
func (d *Draft) news(name string) []string {
	c, _ := d.initial.Component(name)
	if !c.Recorded() {
		return []string{"that " + name + " exists"}
	}
	var sentences []string
	entry := c.Entry()
	if !entry.Equal(c.StoredEntry()) {
		sentences = append(sentences, "what a teardown of "+name+" needs")
	}
	for _, change := range d.changes[name] {
		next := decision.Record(change.Sentence, change.Edit).Edited(entry)
		if !next.Equal(entry) {
			sentences = append(sentences, change.Sentence)
		}
		entry = next
	}
	return sentences
}
