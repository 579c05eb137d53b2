package patroni

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/spelling"
)

// mistake says why PostgreSQL would not take a parameter, with the nearest form that it would. It returns
// nothing if it sees no reason.
func mistake(name, value string, definitions map[string]definition) (cause, remedy string) {
	d, known := definitions[name]
	switch {
	case len(definitions) == 0, !known && strings.Contains(name, "."): // an extension's may be unknown until that is loaded
		return "", ""
	case !known:
		return "this version of PostgreSQL has none of that name", write(spelling.Nearest(name, lo.Keys(definitions)), "Remove it.")
	case d.Type == "bool" && !isBoolean(value):
		return fmt.Sprintf("%q is not a boolean", value), "Write on or off."
	case d.Type == "enum" && !slices.Contains(d.Values, strings.ToLower(value)) && !isBoolean(value):
		return fmt.Sprintf("%q is not one of its values", value), write(spelling.Nearest(value, d.Values), "Write one of "+strings.Join(d.Values, ", ")+".")
	case d.Type == "integer" || d.Type == "real":
		return numberMistake(value, d)
	}
	return "", ""
}

func write(nearest, otherwise string) string {
	return lo.Ternary(nearest != "", "Write "+nearest+".", otherwise)
}

func isBoolean(value string) bool {
	return truthy(value) || slices.Contains([]string{"false", "off", "no", "0"}, strings.ToLower(value))
}

var numberWithUnit = regexp.MustCompile(`^\s*([-+]?(?:0[xX][[:xdigit:]]+|[0-9.]+(?:[eE][-+]?[0-9]+)?))\s*(.*?)\s*$`)

// unitsFor returns the units in which a parameter may be given, each before the ways in which people misspell it.
func unitsFor(d definition) [][]string {
	switch {
	case d.Unit == "":
		return nil
	case strings.HasSuffix(d.Unit, "B"):
		return [][]string{{"B", "bytes"}, {"kB", "k", "ki", "kib"}, {"MB", "m", "mi", "mib"}, {"GB", "g", "gi", "gib"}, {"TB", "t", "ti", "tib"}}
	}
	return [][]string{
		{"us", "µs"}, {"ms", "msec"}, {"s", "sec", "secs", "second", "seconds"}, {"min", "m", "mins", "minute", "minutes"},
		{"h", "hr", "hour", "hours"}, {"d", "day", "days"},
	}
}

func numberMistake(value string, d definition) (cause, remedy string) {
	parts := numberWithUnit.FindStringSubmatch(value)
	if parts == nil {
		return fmt.Sprintf("%q is not a number", value), rangeOf(d)
	}
	number, unit, units := parts[1], parts[2], unitsFor(d)
	right := lo.Map(units, func(spellings []string, _ int) string { return spellings[0] })
	switch {
	case unit == "" || slices.Contains(right, unit):
		return "", ""
	case units == nil:
		return "it takes no unit", rangeOf(d)
	}
	cause = fmt.Sprintf("PostgreSQL has no unit %q for it", unit)
	for _, spellings := range units {
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, unit) }) {
			return cause, "Write " + number + spellings[0] + "."
		}
	}
	return cause, "Give it in " + strings.Join(right, ", ") + "."
}

func rangeOf(d definition) string {
	if d.Min == "" {
		return "Patroni's log says why."
	}
	return fmt.Sprintf("Write a number from %s to %s%s.", d.Min, d.Max, lo.Ternary(d.Unit != "", ", in units of "+d.Unit, ""))
}
