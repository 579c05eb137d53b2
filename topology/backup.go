package topology

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Backup says where and when a component is backed up. The first backup is taken at once. Where the engine has
// none of its own, the hooks Backup and Restore do the work.
type Backup struct {
	Repository Repository `json:"repository"`

	// Schedule is when to take a full backup, in cron's syntax, such as "0 2 * * *". Without one, they are taken on request.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule,omitempty"`

	// IncrementalSchedule is when to back up what has changed since the last backup.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	IncrementalSchedule string `json:"incrementalSchedule,omitempty"`

	// TimeZone is that of the schedules: an IANA name, such as Europe/Berlin. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// Keep is how many full backups are kept, with all that builds on them. The default is 7.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	Keep *int32 `json:"keep,omitempty"`

	// ArchiveInterval is the longest time that a write waits to be archived, where the engine archives its log.
	// The default is 1m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$`
	ArchiveInterval *metav1.Duration `json:"archiveInterval,omitempty"`

	// MaxUnarchived is how much of the log may wait while archiving fails. Past it the log is dropped, which leaves a
	// gap in the span that can be restored. By default it is kept, and can fill the volume.
	// +optional
	MaxUnarchived *resource.Quantity `json:"maxUnarchived,omitempty"`

	// Resources are those of the pods that take and test backups. By default they request little, and have the main container's limits.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitempty,omitzero"`

	// Test restores the latest state onto a scratch volume, after the first backup and then on a schedule.
	// +optional
	Test *RestoreTest `json:"test,omitempty"`
}

// Kept returns Keep, or its default.
func (b Backup) Kept() int32 { return *cmp.Or(b.Keep, new(int32(7))) }

// Interval returns ArchiveInterval in whole seconds, or its default.
func (b Backup) Interval() time.Duration {
	return cmp.Or(b.ArchiveInterval, &metav1.Duration{Duration: time.Minute}).Truncate(time.Second)
}

// Repository holds backups. Several components and clusters can share one. Set either ClaimName or S3.
type Repository struct {
	// ClaimName names a PVC of yours. Pods on several nodes mount it, so it should be ReadWriteMany.
	// +optional
	ClaimName string `json:"claimName,omitempty"`

	// +optional
	S3 *S3 `json:"s3,omitempty"`

	// EncryptionSecret names a Secret whose key passphrase encrypts the backups. They are lost without it.
	// +optional
	EncryptionSecret string `json:"encryptionSecret,omitempty"`
}

// S3 is a bucket that exists, and is reached over HTTPS.
type S3 struct {
	// Endpoint is a host, with a port unless that is 443.
	Endpoint string `json:"endpoint"`

	Bucket string `json:"bucket"`

	// Path is a folder in the bucket.
	// +optional
	Path string `json:"path,omitempty"`

	// Region is us-east-1 by default.
	// +optional
	Region string `json:"region,omitempty"`

	// CredentialsSecret names a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
	CredentialsSecret string `json:"credentialsSecret"`

	// CASecret names a Secret whose key ca.crt verifies the endpoint. By default, the image's CAs do.
	// +optional
	CASecret string `json:"caSecret,omitempty"`
}

// RestoreTest says when backups are tested, and what the restored data must pass.
type RestoreTest struct {
	// Schedule is in cron's syntax. Without one, further tests run on request.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule,omitempty"`

	// Query must return true. It is for an engine that takes its own backups.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Query string `json:"query,omitempty"`

	// Database is where Query runs. The default is the engine's.
	// +optional
	Database string `json:"database,omitempty"`

	// Command must exit with 0. It runs after the Restore hook, in the same container.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Command []string `json:"command,omitempty"`
}

// RestoreSource names the backup that a component begins with. It counts only while the component has no data.
// Without Time or Backup, it stands for the latest state.
type RestoreSource struct {
	// Repository is by default that of the component's own backups.
	// +optional
	Repository *Repository `json:"repository,omitempty"`

	// Namespace is that of the cluster which was backed up. The default is this one's.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Cluster is the name of the cluster which was backed up. The default is this one's.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// Component is the name of the component which was backed up. The default is this one's.
	// +optional
	Component string `json:"component,omitempty"`

	// Lineage confines the restore to one [BackupStatus.Lineage]. By default, the newest that fits is taken.
	// +optional
	Lineage string `json:"lineage,omitempty"`

	// Time is the moment to restore, in RFC 3339, to the microsecond. Without an archive, the last backup before it is taken.
	// +optional
	Time string `json:"time,omitempty"`

	// Backup names one, to restore the state at its end.
	// +optional
	Backup string `json:"backup,omitempty"`

	// IfNone says what to do if the repository can be read, and has no backup of that component: Block (the
	// default), or Initialize an empty one.
	// +optional
	IfNone IfNone `json:"ifNone,omitempty"`
}

// +kubebuilder:validation:Enum=Block;Initialize

// IfNone says what a restore does if there is no backup. The empty value means [BlockIfNone].
type IfNone string

// The choices.
const (
	BlockIfNone      IfNone = "Block"
	InitializeIfNone IfNone = "Initialize"
)

// BackupStatus is the state of a component's backups.
type BackupStatus struct {
	// Lineage names the one folder of the repository that the component writes. Each new set of data gets another.
	Lineage string `json:"lineage"`

	// LastSuccess is when the newest backup ended.
	// +optional
	LastSuccess *metav1.Time `json:"lastSuccess,omitempty"`

	// Next is when the next backup is due. A time in the past means that it is running, or late.
	// +optional
	Next *metav1.Time `json:"next,omitempty"`

	// RestorableFrom begins the span in which any moment can be restored, or without an archive, each backup.
	// +optional
	RestorableFrom *metav1.Time `json:"restorableFrom,omitempty"`

	// RestorableUntil is the end of that span, as it was last confirmed.
	// +optional
	RestorableUntil *metav1.Time `json:"restorableUntil,omitempty"`

	// Archiving says that the span keeps growing, to about one archiveInterval ago. The status is not rewritten for that.
	// +optional
	Archiving bool `json:"archiving,omitempty"`

	// LastTest is the outcome of the last restore test.
	// +optional
	LastTest *TestStatus `json:"lastTest,omitempty"`

	// Backups are the lineage's newest 50, oldest first.
	// +optional
	Backups []StoredBackup `json:"backups,omitempty"`
}

// StoredBackup is a backup in the repository.
type StoredBackup struct {
	Name string `json:"name"`

	// Time is when it ended.
	Time metav1.Time `json:"time"`
}

// TestStatus is the outcome of a restore test.
type TestStatus struct {
	// Time is when it began.
	Time metav1.Time `json:"time"`

	Passed bool `json:"passed"`
}

// RestoreStatus says what a component's data was restored from.
type RestoreStatus struct {
	Lineage string `json:"lineage"`

	// Backup is the one that the restore began with.
	Backup string `json:"backup"`

	// Time is that of the last write that was restored, or else of the backup's end.
	Time metav1.Time `json:"time"`
}
