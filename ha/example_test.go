package ha_test

import (
	"fmt"
	"time"

	"github.com/ballast-k8s/ballast/ha"
)

// After a node dies, its pod still reports primary. The lock shows which of the two is the primary.
func ExampleGroup_Primary() {
	start := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	group := ha.Group{Members: []ha.Member{
		{Name: "db-0", Created: start, Ready: true, Report: ha.Report{Role: ha.Primary}},
		{Name: "db-1", Created: start, Ready: true, Report: ha.Report{Role: ha.Primary}},
	}}
	_, ok := group.Primary()
	fmt.Println("without a lock:", ok)

	group.Lock = &ha.Lock{Holder: "db-1", Renewed: start.Add(time.Hour)}
	primary, ok := group.Primary()
	fmt.Println("with the lock:", ok, primary.Name)
	// Output:
	// without a lock: false
	// with the lock: true db-1
}

// The caller last saw db-0 as the primary, but db-2 took over just before the last pod stopped.
func ExampleGroup_LastPrimary() {
	stopped := ha.Group{LastLeader: "db-2", Epoch: 4}
	fmt.Println(stopped.LastPrimary("db-0", 3))
	// Output: db-2 4
}
