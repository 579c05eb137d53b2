package plan

// Reason is a stable code for why an action is taken or a wait goes on. It is also the reason of
// conditions and events. Later versions may add codes.
type Reason string

// Phases: what a cluster as a whole is doing.
const (
	Running  Reason = "Running"
	Creating Reason = "Creating"
	Starting Reason = "Starting"
	Stopping Reason = "Stopping"
	Stopped  Reason = "Stopped"
	Updating Reason = "Updating"
	Degraded Reason = "Degraded"
	Deleting Reason = "Deleting"
	Blocked  Reason = "Blocked"
)

// AsExpected is the reason of a Blocked or Warning condition that is false.
const AsExpected Reason = "AsExpected"

// Reasons for actions.
const (
	AddFinalizer        Reason = "AddFinalizer"
	ReleaseFinalizer    Reason = "ReleaseFinalizer"
	Remember            Reason = "Remember"
	CreateObject        Reason = "CreateObject"
	UpdateObject        Reason = "UpdateObject"
	AdoptObject         Reason = "AdoptObject"
	RepairDrift         Reason = "RepairDrift"
	RemoveObject        Reason = "RemoveObject"
	KeepData            Reason = "KeepData"
	RemoveData          Reason = "RemoveData"
	RemoveStray         Reason = "RemoveStray"
	ConfigureEngine     Reason = "ConfigureEngine"
	ClearStaleRole      Reason = "ClearStaleRole"
	CheckOrdinals       Reason = "CheckOrdinals"
	StopReplicas        Reason = "StopReplicas"
	StopPrimary         Reason = "StopPrimary"
	StopMembers         Reason = "StopMembers"
	StartPrimary        Reason = "StartPrimary"
	StartReplicas       Reason = "StartReplicas"
	StartMembers        Reason = "StartMembers"
	Reinitialize        Reason = "Reinitialize"
	ReplaceBroken       Reason = "ReplaceBroken"
	RestartMember       Reason = "RestartMember"
	RestartTogether     Reason = "RestartTogether"
	RebuildMember       Reason = "RebuildMember"
	ScaleOut            Reason = "ScaleOut"
	ScaleIn             Reason = "ScaleIn"
	RemoveRetired       Reason = "RemoveRetired"
	GrowVolume          Reason = "GrowVolume"
	AdjustBudget        Reason = "AdjustBudget"
	NodeCordoned        Reason = "NodeCordoned"
	NodeDraining        Reason = "NodeDraining"
	SwitchoverRequested Reason = "SwitchoverRequested"
	ProvePull           Reason = "ProvePull"
	RunHook             Reason = "RunHook"
	AssignRole          Reason = "AssignRole"
)

// Reasons for waits that usually end by themselves.
const (
	DependencyNotReady   Reason = "DependencyNotReady"
	DependantsRunning    Reason = "DependantsRunning"
	MemberStopping       Reason = "MemberStopping"
	MemberNotReady       Reason = "MemberNotReady"
	MemberNotReplicating Reason = "MemberNotReplicating"
	MemberOutdated       Reason = "MemberOutdated"
	PrimaryNotLeading    Reason = "PrimaryNotLeading"
	NoPrimary            Reason = "NoPrimary"
	ObjectTerminating    Reason = "ObjectTerminating"
	ControllerBehind     Reason = "ControllerBehind"
	SwitchingOver        Reason = "SwitchingOver"
	SwitchoverFailed     Reason = "SwitchoverFailed"
	NoSuccessor          Reason = "NoSuccessor"
	BudgetClosed         Reason = "BudgetClosed"
	OutsideWindow        Reason = "OutsideWindow"
	GateClosed           Reason = "GateClosed"
	SettingsSpreading    Reason = "SettingsSpreading"
	VolumeResizing       Reason = "VolumeResizing"
	ProvingPull          Reason = "ProvingPull"
	HookRunning          Reason = "HookRunning"
	MembershipChanging   Reason = "MembershipChanging"
)

// Reasons for waits that need a person.
const (
	InvalidSpec          Reason = "InvalidSpec"
	Paused               Reason = "Paused"
	NameTaken            Reason = "NameTaken"
	WriteRefused         Reason = "WriteRefused"
	RecordUnreadable     Reason = "RecordUnreadable"
	RecordMissing        Reason = "RecordMissing"
	CredentialsMissing   Reason = "CredentialsMissing"
	DataMissing          Reason = "DataMissing"
	DataMismatch         Reason = "DataMismatch"
	PrimaryVolumeMissing Reason = "PrimaryVolumeMissing"
	PrimaryUnknown       Reason = "PrimaryUnknown"
	OrdinalsUnsupported  Reason = "OrdinalsUnsupported"
	ClaimsNotRetained    Reason = "ClaimsNotRetained"
	RolledBack           Reason = "RolledBack"
	ShrinkRefused        Reason = "ShrinkRefused"
	SourceMissing        Reason = "SourceMissing"
	HookFailed           Reason = "HookFailed"
	DeletionHeld         Reason = "DeletionHeld"
)

// Reasons for waits whose cause is known. They count as blocked once the progress deadline passes.
const (
	NodeUnreachable Reason = "NodeUnreachable"
	Unschedulable   Reason = "Unschedulable"
	ClaimUnbound    Reason = "ClaimUnbound"
	MountFailed     Reason = "MountFailed"
	ConfigMissing   Reason = "ConfigMissing"
	ImagePullFailed Reason = "ImagePullFailed"
	InitStuck       Reason = "InitStuck"
	CrashLoop       Reason = "CrashLoop"
	OutOfMemory     Reason = "OutOfMemory"
	PodRefused      Reason = "PodRefused"
)

// Reasons for warnings.
const (
	DrainBlocked         Reason = "DrainBlocked"
	NodesUnreadable      Reason = "NodesUnreadable"
	RestartNeeded        Reason = "RestartNeeded"
	RequestRefused       Reason = "RequestRefused"
	NamespaceTerminating Reason = "NamespaceTerminating"
)
