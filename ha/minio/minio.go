// Package minio runs MinIO with one drive per member.
//
// MinIO cannot resize a server pool, so each scale-out adds a new pool, and scale-in is refused.
// The pools are derived from the sizes that the component has had: growing from 4 to 8 members
// gives one pool of members 0 to 3 and another of members 4 to 7. Every member's command line lists
// all pools, so all members restart together.
//
// docs/minio.md lists the parameters, the sizes that work, and what an image must contain.
package minio

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
)

// Options configures the engine. The zero value is the default.
type Options struct {
	_ [0]func()
}

// Engine returns the engine named "minio". Its members have no roles. It asks each of them about the
// drives, because a member is ready long before its drive holds the data.
func Engine(Options) ha.Engine {
	return ha.Engine{
		Name:     "minio",
		Validate: validate,
		Preset:   preset,

		ValidateTemplate: validateTemplate,
		PresetChanges: []ha.PresetChange{
			{Summary: "keeps a member in its Service for as long as it can serve reads"},
		},
		Interpret: interpret,
		Probe:     newProber().probe,
		TLS:       tlsSupport(),
		// The root's password is kept nowhere. Members that differ in it refuse each other, so all restart at once.
		Credentials: &ha.Credentials{Check: checkPassword},
	}
}

func checkPassword(password string) string {
	if len(password) < 8 {
		return "is shorter than 8 characters"
	}
	return ""
}

const binaryParameter = "binary"

func validate(site ha.Site, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if err := checkSize(site); err != nil {
		errs = append(errs, field.Invalid(at.Child("replicas"), site.Component.Size(), err.Error()))
	}
	parameters := site.Component.Parameters
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		switch at, value := at.Child("parameters").Key(key), parameters[key]; {
		case site.Component.OwnTemplate:
			errs = append(errs, field.Forbidden(at, "under ownTemplate, the template has the settings"))
		case key != binaryParameter:
			errs = append(errs, field.NotSupported(at, key, []string{binaryParameter}))
		case value == "" || strings.ContainsFunc(value, unicode.IsControl):
			errs = append(errs, field.Invalid(at, value, "must be the name or the path of a program"))
		}
	}
	return errs
}

// validateTemplate asks for the root's credentials, since only the admin API says whose drive is healing.
func validateTemplate(main corev1.Container, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range []string{userVariable, passwordVariable} {
		if !slices.ContainsFunc(main.Env, func(v corev1.EnvVar) bool { return v.Name == name }) {
			errs = append(errs, field.Required(at.Child("env").Key(name), "the operator asks the admin API with it, in plain HTTP on port 9000"))
		}
	}
	return errs
}
