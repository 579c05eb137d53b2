package topology

import (
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaintenanceWindow is a time of the week in which a rollout may restart members.
type MaintenanceWindow struct {
	// Days are those on which the window opens, such as Sat or Saturday. The default is every day.
	// +optional
	// +kubebuilder:validation:items:Pattern=`^(?i)(mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?)$`
	Days []string `json:"days,omitempty"`

	// Start is the time of day at which it opens, such as "02:30".
	// +kubebuilder:validation:Pattern=`^([01]?[0-9]|2[0-3]):[0-5][0-9]$`
	Start string `json:"start"`

	// Duration is how long it stays open, up to a week. It may reach into the next day.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$`
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1m') && duration(self) <= duration('168h')",message="must be from 1m to 168h"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

const week = 7 * 24 * time.Hour

// NextMaintenance returns the earliest time at or after now that lies in a maintenance window. It
// returns now if the spec has no windows, and the zero time if none of them is valid.
func (s Spec) NextMaintenance(now time.Time) time.Time {
	if len(s.MaintenanceWindows) == 0 {
		return now
	}
	var next time.Time
	for _, w := range s.MaintenanceWindows {
		if at := w.next(now); !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

func (w MaintenanceWindow) next(now time.Time) time.Time {
	zone, zoneErr := loadZone(w.TimeZone)
	start, startErr := w.start()
	if zoneErr != nil || startErr != nil {
		return time.Time{}
	}
	year, month, today := now.In(zone).Date()
	for day := today - 8; day <= today+8; day++ {
		weekday := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Weekday()
		if len(w.Days) > 0 && !slices.ContainsFunc(w.Days, func(name string) bool { return namesWeekday(name, weekday) }) {
			continue
		}
		switch opens := wallTimeIn(time.Date(year, month, day, start.Hour(), start.Minute(), 0, 0, time.UTC), zone); {
		case opens.After(now):
			return opens
		case now.Before(opens.Add(w.Duration.Duration)):
			return now
		}
	}
	return time.Time{}
}

// wallTimeIn returns the moment at which the clocks of zone show the date and time of wall, which
// is given in UTC. A time that daylight saving skips is moved later. [time.Date] alone would move
// it earlier in zones west of Greenwich.
func wallTimeIn(wall time.Time, zone *time.Location) time.Time {
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, zone)
	_, offset := at.Zone()
	return at.Add(max(0, wall.Sub(at)-time.Duration(offset)*time.Second))
}

func namesWeekday(name string, day time.Weekday) bool {
	return strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3])
}

func (w MaintenanceWindow) start() (time.Time, error) { return time.Parse("15:04", w.Start) }

func validateZone(name string, at *field.Path) field.ErrorList {
	if _, err := loadZone(name); err != nil {
		return field.ErrorList{field.Invalid(at, name, "must be an IANA name, such as Europe/Berlin: "+err.Error())}
	}
	return nil
}

func loadZone(name string) (*time.Location, error) {
	if name == "Local" {
		return nil, errors.New("it would depend on where the operator runs")
	}
	return time.LoadLocation(name) //nolint:forbidigo // the zone database is constant data
}

func (w MaintenanceWindow) validate(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, name := range w.Days {
		if !slices.ContainsFunc([]time.Weekday{0, 1, 2, 3, 4, 5, 6}, func(day time.Weekday) bool { return namesWeekday(name, day) }) {
			errs = append(errs, field.NotSupported(at.Child("days").Index(i), name, []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}))
		}
	}
	if _, err := w.start(); err != nil {
		errs = append(errs, field.Invalid(at.Child("start"), w.Start, `must be a time of day from "00:00" to "23:59"`))
	}
	if d := w.Duration.Duration; d < time.Minute || d > week {
		errs = append(errs, field.Invalid(at.Child("duration"), d.String(), "must be from 1m to 168h"))
	}
	return append(errs, validateZone(w.TimeZone, at.Child("timeZone"))...)
}
