package topology

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// +kubebuilder:validation:Enum=Initialize;AfterCreate;BeforeJoin;AfterJoin;BeforeLeave;AfterLeave;Switchover;RotateCredentials;Backup;Restore;BeforeDelete

// Event is a moment in a component's life at which a hook can run.
type Event string

// The events. With a hook for joining or leaving, members are added and removed one at a time.
const (
	// Initialize occurs once, when the dependencies are ready and before the first member starts.
	Initialize Event = "Initialize"
	// AfterCreate occurs once, when all members are ready for the first time. Dependants wait for it.
	AfterCreate Event = "AfterCreate"
	// BeforeJoin occurs before a scale-out starts a member, and AfterJoin once the member is ready.
	BeforeJoin Event = "BeforeJoin"
	AfterJoin  Event = "AfterJoin"
	// BeforeLeave occurs before a scale-in stops a member, and AfterLeave once its pod is gone.
	BeforeLeave Event = "BeforeLeave"
	AfterLeave  Event = "AfterLeave"
	// Switchover occurs when another member of a generic component is to become the primary. The hook
	// performs the switchover.
	Switchover Event = "Switchover"
	// RotateCredentials occurs when the password changes, where no engine can change it. The hook gives the
	// system BALLAST_NEW_PASSWORD in place of BALLAST_PASSWORD, for BALLAST_USERNAME.
	RotateCredentials Event = "RotateCredentials"
	// BackUpData occurs when a backup is due, where the engine takes none. The hook writes files into
	// BALLAST_BACKUP_DIR, and can read one member's volumes.
	BackUpData Event = "Backup"
	// RestoreData occurs before a member first starts on a backup. The hook fills the member's volumes from BALLAST_BACKUP_DIR.
	RestoreData Event = "Restore"
	// BeforeDelete occurs before a running component is deleted or removed from the spec.
	BeforeDelete Event = "BeforeDelete"
)

// Events returns every event, in the order of a component's life.
func Events() []Event {
	return []Event{Initialize, AfterCreate, BeforeJoin, AfterJoin, BeforeLeave, AfterLeave, Switchover, RotateCredentials, BackUpData, RestoreData, BeforeDelete}
}

// Hook is a command that runs as a Job. It gets the main container's image, environment variables
// and files, but none of its PVCs, except to back up or restore. It must be safe to run more than once.
type Hook struct {
	// Event says when the hook runs. A component has at most one hook for each event.
	Event Event `json:"event"`

	// Command is the command to run. It must exit with 0 for the hook to succeed.
	// +kubebuilder:validation:MinItems=1
	Command []string `json:"command"`

	// Image is used instead of the main container's image.
	// +optional
	Image string `json:"image,omitempty"`

	// Env is added to the main container's environment variables.
	// +optional
	// +kubebuilder:validation:MaxItems=1024
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Deadline limits the total time of all attempts. The default is 10m, and none for a backup or a restore.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$`
	Deadline *metav1.Duration `json:"deadline,omitempty"`

	// Retries is how many times a failed attempt is retried. The default is 3.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Retries *int32 `json:"retries,omitempty"`
}

// Limits returns Deadline and Retries, or their defaults.
func (h Hook) Limits() (deadline time.Duration, retries int32) {
	return cmp.Or(h.Deadline, &metav1.Duration{Duration: 10 * time.Minute}).Duration, *cmp.Or(h.Retries, new(int32(3)))
}

// Hook returns the component's hook for an event.
func (c Component) Hook(event Event) (Hook, bool) {
	for _, h := range c.Hooks {
		if h.Event == event {
			return h, true
		}
	}
	return Hook{}, false
}

func (c Component) validateHooks(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	seen := map[string]bool{}
	for i, h := range c.Hooks {
		at := at.Index(i)
		switch {
		case !slices.Contains(Events(), h.Event):
			errs = append(errs, field.NotSupported(at.Child("event"), h.Event, Events()))
		case h.Event == Switchover && c.RoleLabel == nil:
			errs = append(errs, field.Forbidden(at.Child("event"), "only a generic component with a roleLabel takes a Switchover hook"))
		}
		errs = append(errs, unique(seen, string(h.Event), at.Child("event"))...)
		if len(h.Command) == 0 {
			errs = append(errs, field.Required(at.Child("command"), ""))
		}
		deadline, retries := h.Limits()
		if deadline < time.Second {
			errs = append(errs, field.Invalid(at.Child("deadline"), deadline.String(), "must be at least 1s"))
		}
		if retries < 0 || retries > 100 {
			errs = append(errs, field.Invalid(at.Child("retries"), retries, "must be from 0 to 100"))
		}
		errs = append(errs, validateEnv(h.Env, at.Child("env"))...)
	}
	return errs
}
