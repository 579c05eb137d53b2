package contract

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func allCells() map[string]cell {
	cells := map[string]cell{}
	for _, op := range operations() {
		for _, sick := range sicknesses() {
			cells[cell{op, sick}.String()] = cell{op, sick}
		}
	}
	return cells
}

func TestTheSickMemberIsTheOneThatTheOperationReliesOn(t *testing.T) {
	for _, test := range []struct {
		cell, primary, successor string
		switchesOver             bool
		sick, good               string
	}{
		{"Switchover/Stalled", "0", "1", true, "1", "2"},
		{"Switchover/Stalled", "0", "2", true, "2", "1"}, // the synchronous replica
		{"Switchover/PVCDeleted", "1", "0", true, "0", "2"},
		{"ScaleIn/Stalled", "0", "2", true, "1", "2"},
		{"ScaleIn/Copying", "2", "1", true, "1", "0"},
		{"Rebuild/Copying", "2", "", true, "0", "1"},
		{"Rollout/Unreachable", "1", "0", true, "1", "2"},
		{"Rollout/PVCDeleted", "1", "0", true, "1", "2"},
		{"Rollout/PVCDeleted", "1", "0", false, "0", "2"},
		{"Drain/Unreachable", "", "", false, "0", "2"},
	} {
		got := allCells()[test.cell].cast(traits{switchesOver: test.switchesOver}, []string{"0", "1", "2"}, test.primary, test.successor)
		if diff := cmp.Diff([]string{test.sick, test.good}, []string{got.sick, got.good}); diff != "" {
			t.Errorf("%+v: the sick and the good member differ:\n%s", test, diff)
		}
	}
}

func TestEveryCastGivesItsPartsToDifferentMembers(t *testing.T) {
	members := []string{"0", "1", "2"}
	for name, c := range allCells() {
		for _, primary := range []string{"", "0", "1", "2"} {
			for _, successor := range []string{"", "0", "1", "2"} {
				got := c.cast(traits{switchesOver: true}, members, primary, successor)
				drainsOneTwice := primary == "" && (got.spare == got.good || got.spare == got.sick)
				if got.good == got.sick || got.good == primary || drainsOneTwice || c.operation.shrinks && got.sick == "2" {
					t.Errorf("%s with the successor %q: %+v", name, successor, got)
				}
			}
		}
	}
}
