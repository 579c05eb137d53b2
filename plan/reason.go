package plan

// Reason is a stable code that says why an action is taken or why the cluster is waiting. It is
// also used as the reason of conditions and events. Later versions may add codes.
type Reason string

// Phases, which say what a cluster as a whole is doing.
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
	AddFinalizer     Reason = "AddFinalizer"
	ReleaseFinalizer Reason = "ReleaseFinalizer"
	// Remember saves the record: the state that Ballast keeps about a cluster between reconciles.
	Remember     Reason = "Remember"
	CreateObject Reason = "CreateObject"
	UpdateObject Reason = "UpdateObject"
	AdoptObject  Reason = "AdoptObject"
	RepairDrift  Reason = "RepairDrift"
	RemoveObject Reason = "RemoveObject"
	KeepData     Reason = "KeepData"
	RemoveData   Reason = "RemoveData"
	// RemoveStray deletes a surplus PVC that was created by scaling the StatefulSet manually.
	RemoveStray     Reason = "RemoveStray"
	ConfigureEngine Reason = "ConfigureEngine"
	// ClearStaleRole removes the primary label from a pod that is not the primary.
	ClearStaleRole Reason = "ClearStaleRole"
	// CheckOrdinals verifies that the API server supports a StatefulSet's spec.ordinals.
	CheckOrdinals   Reason = "CheckOrdinals"
	StopReplicas    Reason = "StopReplicas"
	StopPrimary     Reason = "StopPrimary"
	StopMembers     Reason = "StopMembers"
	StartPrimary    Reason = "StartPrimary"
	StartReplicas   Reason = "StartReplicas"
	StartMembers    Reason = "StartMembers"
	Reinitialize    Reason = "Reinitialize"
	ReplaceBroken   Reason = "ReplaceBroken"
	RestartMember   Reason = "RestartMember"
	RestartTogether Reason = "RestartTogether"
	RebuildMember   Reason = "RebuildMember"
	ScaleOut        Reason = "ScaleOut"
	ScaleIn         Reason = "ScaleIn"
	// RemoveRetired deletes the PVCs left by a scale-in, so that a new member starts empty.
	RemoveRetired Reason = "RemoveRetired"
	GrowVolume    Reason = "GrowVolume"
	// AdjustBudget updates the PodDisruptionBudget.
	AdjustBudget        Reason = "AdjustBudget"
	NodeCordoned        Reason = "NodeCordoned"
	NodeDraining        Reason = "NodeDraining"
	SwitchoverRequested Reason = "SwitchoverRequested"
	// ProvePull runs the image pull check: a pod that pulls the new images before a rollout.
	ProvePull Reason = "ProvePull"
	// CheckVolume shows that a new volume binds, before a rebuild destroys the old one.
	CheckVolume Reason = "CheckVolume"
	// PrimaryImpaired is a switchover away from a primary whose pod is not ready, or whose PVC is being deleted.
	PrimaryImpaired Reason = "PrimaryImpaired"
	RunHook         Reason = "RunHook"
	AssignRole      Reason = "AssignRole"
	// HandBack undoes a step of an adoption.
	HandBack Reason = "HandBack"
	// RenewCertificate gives the members a new certificate, and RotateCA changes the CAs that they trust.
	RenewCertificate  Reason = "RenewCertificate"
	RotateCA          Reason = "RotateCA"
	RotateCredentials Reason = "RotateCredentials"
	// TakeBackup, TestRestore, RestoreBackup and DeleteBackups each start a Job, and RemoveBackupJob ends any of them.
	TakeBackup      Reason = "TakeBackup"
	TestRestore     Reason = "TestRestore"
	RestoreBackup   Reason = "RestoreBackup"
	DeleteBackups   Reason = "DeleteBackups"
	RemoveBackupJob Reason = "RemoveBackupJob"
	// ReplaceVolumes and MoveMember lead up to a member's rebuild.
	ReplaceVolumes Reason = "ReplaceVolumes"
	MoveMember     Reason = "MoveMember"
	// CheckUpgrade, UpgradeData and GatherStatistics are the steps of a major upgrade. RevertUpgrade is its way back.
	CheckUpgrade     Reason = "CheckUpgrade"
	UpgradeData      Reason = "UpgradeData"
	GatherStatistics Reason = "GatherStatistics"
	RevertUpgrade    Reason = "RevertUpgrade"
)

// Reasons for waits that usually end by themselves.
const (
	DependencyNotReady   Reason = "DependencyNotReady"
	DependantsRunning    Reason = "DependantsRunning"
	MemberStopping       Reason = "MemberStopping"
	MemberNotReady       Reason = "MemberNotReady"
	MemberNotReplicating Reason = "MemberNotReplicating"
	MemberOutdated       Reason = "MemberOutdated"
	// MemberCopying means that a member has only a part of the data so far.
	MemberCopying Reason = "MemberCopying"
	// MemberLagging means that a replica is replicating, but has not reached the primary's position.
	MemberLagging Reason = "MemberLagging"
	// ProbeFailed means that the operator cannot ask a member about its health.
	ProbeFailed Reason = "ProbeFailed"
	// PrimaryNotLeading means that the member that starts first has not become primary yet.
	PrimaryNotLeading Reason = "PrimaryNotLeading"
	NoPrimary         Reason = "NoPrimary"
	// NoQuorum means that too few members are up for the component to serve.
	NoQuorum Reason = "NoQuorum"
	// WriteFailed and ReadFailed mean that a request to the API server keeps failing.
	WriteFailed Reason = "WriteFailed"
	ReadFailed  Reason = "ReadFailed"

	ObjectTerminating Reason = "ObjectTerminating"
	// ControllerBehind means that a Kubernetes controller has not acted on a change yet.
	ControllerBehind Reason = "ControllerBehind"
	SwitchingOver    Reason = "SwitchingOver"
	SwitchoverFailed Reason = "SwitchoverFailed"
	NoSuccessor      Reason = "NoSuccessor"
	// BudgetClosed means that the PodDisruptionBudget does not allow an eviction.
	BudgetClosed Reason = "BudgetClosed"
	// OutsideWindow means that a restart is waiting for the next maintenance window.
	OutsideWindow Reason = "OutsideWindow"
	// GateClosed means that the cluster is waiting for a rollout slot.
	GateClosed Reason = "GateClosed"
	// SettingsSpreading means that the members are still applying changed parameters.
	SettingsSpreading Reason = "SettingsSpreading"
	VolumeResizing    Reason = "VolumeResizing"
	// ProvingPull means that the image pull check is still running.
	ProvingPull        Reason = "ProvingPull"
	HookRunning        Reason = "HookRunning"
	MembershipChanging Reason = "MembershipChanging"
	// DeploymentNotReady means that a Deployment which runs with the members has not rolled out.
	DeploymentNotReady Reason = "DeploymentNotReady"
	// TLSChanging means that TLS is being turned on or off, or that its CA is being replaced.
	TLSChanging Reason = "TLSChanging"
	// CertificateNotServed means that a member has yet to serve the newest certificate.
	CertificateNotServed Reason = "CertificateNotServed"
	CredentialsRotating  Reason = "CredentialsRotating"
	// Restoring means that a backup is being restored, or tried before that. It lasts as long as the data is large.
	Restoring Reason = "Restoring"
	// VolumesChanging means that members have yet to get the volumes that the spec asks for, or to fill them.
	VolumesChanging Reason = "VolumesChanging"
	// Upgrading means that a major upgrade is being prepared or carried out.
	Upgrading Reason = "Upgrading"
)

// Reasons for waits that end only when a person acts.
const (
	InvalidSpec Reason = "InvalidSpec"
	Paused      Reason = "Paused"
	// NameTaken means that an unmanaged object has a name that the cluster needs.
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
	// ClaimsNotRetained means that the StatefulSet's retention policy would delete PVCs.
	ClaimsNotRetained Reason = "ClaimsNotRetained"
	RolledBack        Reason = "RolledBack"
	ShrinkRefused     Reason = "ShrinkRefused"
	SourceMissing     Reason = "SourceMissing"
	HookFailed        Reason = "HookFailed"
	// EnginePaused means that a person has paused the engine's own automation.
	EnginePaused Reason = "EnginePaused"
	// VolumeTerminating means that a running member's PVC is being deleted, and goes when its pod does.
	VolumeTerminating Reason = "VolumeTerminating"
	// DeletionHeld means that the termination policy prevents the deletion.
	DeletionHeld Reason = "DeletionHeld"
	// AdoptionRefused means that a StatefulSet cannot be adopted, or handed back, as it is.
	AdoptionRefused Reason = "AdoptionRefused"
	// OldManagerActive means that someone else has changed an adopted StatefulSet.
	OldManagerActive Reason = "OldManagerActive"
	// HandedBack means that a component's StatefulSet is no longer managed, as the spec asks.
	HandedBack Reason = "HandedBack"
	// ResizeRefused means that the number of members cannot safely change as the spec asks.
	ResizeRefused Reason = "ResizeRefused"
	// CertificateInvalid means that the Secret in tls.secret cannot be used. It is only a warning while the members
	// have an earlier certificate that is valid.
	CertificateInvalid Reason = "CertificateInvalid"
	// RepositoryMissing means that a repository's PVC or one of its Secrets is missing. It is only a warning for a backup.
	RepositoryMissing Reason = "RepositoryMissing"
	RestoreFailed     Reason = "RestoreFailed"
	// VersionMismatch means that a new image cannot run the major version of the data.
	VersionMismatch Reason = "VersionMismatch"
	// UpgradeFailed is only a warning if just the statistics are missing.
	UpgradeFailed Reason = "UpgradeFailed"
)

// Reasons for a pod that is stuck for a known cause. They count as blocked once the progress
// deadline passes.
const (
	NodeUnreachable Reason = "NodeUnreachable"
	Unschedulable   Reason = "Unschedulable"
	// ClaimUnbound means that a member's PVC is not bound to a volume.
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
	// WritesDiscarded means that a promotion has left writes behind.
	WritesDiscarded Reason = "WritesDiscarded"
	// PresetOutdated means that a newer revision of the engine's preset matters for safety.
	PresetOutdated Reason = "PresetOutdated"
	// SettingIgnored means that a part of the spec has no effect.
	SettingIgnored Reason = "SettingIgnored"
	// Undeclared means that the system holds something that the spec lacks, and that a restart would lose.
	Undeclared Reason = "Undeclared"
	// CredentialsChanged means that a Secret holds other values than the system uses.
	CredentialsChanged Reason = "CredentialsChanged"
	// StandbyDisconnected means that a standby receives nothing from the system that it copies.
	StandbyDisconnected Reason = "StandbyDisconnected"
	// StorageClassDiffers means that a member's PVC is of another class than the spec names.
	StorageClassDiffers Reason = "StorageClassDiffers"
	// DriftAccepted means that an object differs from what was rendered, and that a repair did not hold.
	DriftAccepted Reason = "DriftAccepted"
	// AddressPending means that a Service of the type LoadBalancer has no address.
	AddressPending Reason = "AddressPending"
	// DataNotServed means that PVCs are kept whose data no member has.
	DataNotServed Reason = "DataNotServed"
	// CertificateExpiring means that the certificate in tls.secret is in the last sixth of its life.
	CertificateExpiring Reason = "CertificateExpiring"
	// BackupFailed also blocks a deletion that cannot remove the backups.
	BackupFailed      Reason = "BackupFailed"
	RestoreTestFailed Reason = "RestoreTestFailed"
	// ArchivingBehind means that the primary's log does not reach the repository, or too slowly.
	ArchivingBehind Reason = "ArchivingBehind"
	// UpgradeNotAccepted means that a member stays down, as its volumes are the way back from an upgrade.
	UpgradeNotAccepted Reason = "UpgradeNotAccepted"
)
