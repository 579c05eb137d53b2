package ha

import (
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Inspection is a running member's own word on what it has made of the spec. A probe returns it in
// Report.Inspection. Ballast reads it from there, so Interpret need not pass it on.
type Inspection struct {
	_ [0]func()

	// Parameters are those that the member was compared with, from Conn.Site. An inspection for others
	// than the spec has now does not count.
	Parameters topology.Parameters
	// Pending means that the member has yet to take the parameters up. One that waits only for a restart
	// is not pending, once Interpret says that it needs one.
	Pending bool
	// Findings become the cluster's warnings. Every member is probed for as long as there are any.
	Findings []Finding
	// Archive is set by a primary that archives its log; see [Backups].
	Archive *Archive
}

// Finding is something that the system ignores, cannot do, or would lose.
type Finding struct {
	_ [0]struct{}

	// Reason is one of the reasons for warnings, such as [plan.SettingIgnored].
	Reason plan.Reason
	// Message and Remedy are as in [plan.Wait]. They must stay the same while the cause lasts. Equal findings
	// of several members are shown once.
	Message, Remedy string
}
