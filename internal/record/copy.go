package record

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/conversion"
)

// Clone returns a deep copy of the record. Its Components are never nil.
func (r Record) Clone() Record {
	r.Kinds, r.Requests = slices.Clone(r.Kinds), slices.Clone(r.Requests)
	components := make(map[string]Component, len(r.Components))
	for name, c := range r.Components {
		components[name] = c.Clone()
	}
	r.Components = components
	return r
}

// Clone returns a deep copy of the entry.
func (c Component) Clone() Component {
	c.Volumes, c.Outlives, c.State = slices.Clone(c.Volumes), slices.Clone(c.Outlives), slices.Clone(c.State)
	c.Sizes, c.PVCUIDs, c.Restart = slices.Clone(c.Sizes), maps.Clone(c.PVCUIDs), slices.Clone(c.Restart)
	c.Images.Names, c.Rollback.Template = slices.Clone(c.Images.Names), slices.Clone(c.Rollback.Template)
	c.Settings.Pods, c.Rebuild.UIDs = slices.Clone(c.Settings.Pods), slices.Clone(c.Rebuild.UIDs)
	c.Credentials.Pods, c.Adoption.Found, c.Adoption.Marks = slices.Clone(c.Credentials.Pods), slices.Clone(c.Adoption.Found), maps.Clone(c.Adoption.Marks)
	c.Certificate.Pods, c.Trust.Pods = slices.Clone(c.Certificate.Pods), slices.Clone(c.Trust.Pods)
	c.Backups.Earlier, c.Backups.List, c.Backups.Delete = slices.Clone(c.Backups.Earlier), slices.Clone(c.Backups.List), slices.Clone(c.Backups.Delete)
	c.Replacement.Layouts, c.Replacement.Former = maps.Clone(c.Replacement.Layouts), slices.Clone(c.Replacement.Former)
	h := &c.Hooks
	h.Due, h.Done, h.Runs, h.BeforeDelete = slices.Clone(h.Due), slices.Clone(h.Done), maps.Clone(h.Runs), slices.Clone(h.BeforeDelete)
	return c
}

// Equal reports whether both say the same. An empty list says what a missing one does.
func (r Record) Equal(other Record) bool { return equalities().DeepEqual(r, other) }

// Equal reports whether both say the same. An empty list says what a missing one does.
func (c Component) Equal(other Component) bool {
	return reflect.DeepEqual(&c, &other) || equalities().DeepEqual(c, other) // the first is far quicker
}

func equalities() conversion.Equalities {
	return conversion.EqualitiesOrDie(time.Time.Equal, bytes.Equal)
}
