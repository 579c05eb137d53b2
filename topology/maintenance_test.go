package topology_test

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/topology"
)

func window(start string, d time.Duration, zone string, days ...string) []topology.MaintenanceWindow {
	return []topology.MaintenanceWindow{{Days: days, Start: start, Duration: metav1.Duration{Duration: d}, TimeZone: zone}}
}

func TestNextMaintenance(t *testing.T) {
	const berlin, newYork, never = "Europe/Berlin", "America/New_York", "0001-01-01T00:00:00Z"
	// 3 January 2026 is a Saturday.
	for name, tc := range map[string]struct {
		windows   []topology.MaintenanceWindow
		now, want string
	}{
		"no window":              {nil, "2026-01-03T12:00:00Z", "2026-01-03T12:00:00Z"},
		"before it opens":        {window("02:30", time.Hour, ""), "2026-01-03T02:29:59Z", "2026-01-03T02:30:00Z"},
		"as it opens":            {window("02:30", time.Hour, ""), "2026-01-03T02:30:00Z", "2026-01-03T02:30:00Z"},
		"as it closes":           {window("02:30", time.Hour, ""), "2026-01-03T03:30:00Z", "2026-01-04T02:30:00Z"},
		"past midnight":          {window("23:00", 2*time.Hour, "", "friday"), "2026-01-03T00:30:00Z", "2026-01-03T00:30:00Z"},
		"next week":              {window("02:00", time.Hour, "", "Sat"), "2026-01-03T12:00:00Z", "2026-01-10T02:00:00Z"},
		"open since last year":   {window("13:00", 168*time.Hour, "", "Sat"), "2026-01-03T12:00:00Z", "2026-01-03T12:00:00Z"},
		"the zone's own weekday": {window("01:00", time.Hour, "Pacific/Auckland", "Sun"), "2026-01-03T00:00:00Z", "2026-01-03T12:00:00Z"},
		"the earlier of two":     {slices.Concat(window("20:00", time.Hour, ""), window("15:00", time.Hour, "")), "2026-01-03T12:00:00Z", "2026-01-03T15:00:00Z"},
		"beside an invalid one":  {slices.Concat(window("15:00", time.Hour, ""), window("noon", time.Hour, "")), "2026-01-03T12:00:00Z", "2026-01-03T15:00:00Z"},
		"an unknown zone":        {window("02:00", time.Hour, "Mars/Olympus"), "2026-01-03T12:00:00Z", never},
		"an unknown day":         {window("02:00", time.Hour, "", "Caturday"), "2026-01-03T12:00:00Z", never},

		"into summer time":                {window("04:00", time.Hour, berlin), "2026-03-28T12:00:00+01:00", "2026-03-29T04:00:00+02:00"},
		"into winter time":                {window("04:00", time.Hour, berlin), "2026-10-24T12:00:00+02:00", "2026-10-25T04:00:00+01:00"},
		"a skipped start opens late":      {window("02:30", time.Hour, berlin), "2026-03-29T00:00:00+01:00", "2026-03-29T03:30:00+02:00"},
		"and never early, west of London": {window("02:30", time.Hour, newYork), "2026-03-08T00:00:00-05:00", "2026-03-08T03:30:00-04:00"},
		"nor on the day before":           {window("00:00", time.Hour, "America/Santiago", "Sun"), "2026-09-05T12:00:00-04:00", "2026-09-06T01:00:00-03:00"},
		"a repeated start opens once":     {window("01:30", 10*time.Minute, newYork), "2026-11-01T01:45:00-04:00", "2026-11-02T01:30:00-05:00"},
		"a duration is elapsed time":      {window("01:00", 3*time.Hour, berlin), "2026-03-29T04:30:00+02:00", "2026-03-29T04:30:00+02:00"},
	} {
		now, _ := time.Parse(time.RFC3339, tc.now)
		want, err := time.Parse(time.RFC3339, tc.want)
		if got := (topology.Spec{MaintenanceWindows: tc.windows}).NextMaintenance(now); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

func TestValidateMaintenanceWindows(t *testing.T) {
	got := problems("shop", topology.Spec{Components: named("db"), MaintenanceWindows: slices.Concat(
		window("23:59", 168*time.Hour, "Asia/Tokyo", "mon", "Sunday"),
		window("24:00", time.Second, "Local", "Sat", "Sa"),
		window("00:00", 169*time.Hour, "Berlin"),
	)})
	want := []string{
		"spec.maintenanceWindows[1].days[1]: Unsupported value",
		"spec.maintenanceWindows[1].start: Invalid value",
		"spec.maintenanceWindows[1].duration: Invalid value",
		"spec.maintenanceWindows[1].timeZone: Invalid value",
		"spec.maintenanceWindows[2].duration: Invalid value",
		"spec.maintenanceWindows[2].timeZone: Invalid value",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
