package topology

import (
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	endpointPattern = regexp.MustCompile(`^(https://)?[A-Za-z0-9][A-Za-z0-9.-]{0,252}(:[0-9]{1,5})?/?$`)
	bucketPattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{2,62}$`)
	pathPattern     = regexp.MustCompile(`^/?([A-Za-z0-9_][A-Za-z0-9._-]{0,62}(/|$)){0,8}$`)
	regionPattern   = regexp.MustCompile(`^[A-Za-z0-9_-]{0,63}$`)
	lineagePattern  = regexp.MustCompile(`^([0-9]{8}T[0-9]{6}Z-[0-9a-f]{6})?$`)
	backupPattern   = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9._-]{0,62})?$`)
)

// validateBackups leaves the schedules, and what depends on the engine, to the planner.
func (c Component) validateBackups(at *field.Path) field.ErrorList {
	errs := slices.Concat(c.Backup.validate(at.Child("backup")), c.RestoreFrom.validate(c.Backup != nil, at.Child("restoreFrom")))
	if (c.Backup != nil || c.RestoreFrom != nil) && len(c.AllVolumes()) == 0 {
		errs = append(errs, field.Required(at.Child("storage"), "a backup is restored onto a volume"))
	}
	if c.RestoreFrom != nil && c.Adopt != nil {
		errs = append(errs, field.Forbidden(at.Child("restoreFrom"), "an adopted component has its data"))
	}
	return errs
}

func (b *Backup) validate(at *field.Path) field.ErrorList {
	if b == nil {
		return nil
	}
	errs := slices.Concat(b.Repository.validate(at.Child("repository")), validateResources(b.Resources, at.Child("resources")), validateZone(b.TimeZone, at.Child("timeZone")))
	if b.Kept() < 1 || b.Kept() > 10000 {
		errs = append(errs, field.Invalid(at.Child("keep"), b.Kept(), "must be from 1 to 10000"))
	}
	if d := b.Interval(); d < 5*time.Second || d > 24*time.Hour {
		errs = append(errs, field.Invalid(at.Child("archiveInterval"), d.String(), "must be from 5s to 24h"))
	}
	if most := b.MaxUnarchived; most != nil && (most.Cmp(resource.MustParse("64Mi")) < 0 || most.Cmp(resource.MustParse("1Pi")) > 0) {
		errs = append(errs, field.Invalid(at.Child("maxUnarchived"), most.String(), "must be from 64Mi to 1Pi"))
	}
	if b.Test == nil {
		return errs
	}
	if len(b.Test.Query)+len(b.Test.Database) > maxQueryBytes {
		errs = append(errs, field.TooLong(at.Child("test", "query"), "", maxQueryBytes))
	}
	if b.Test.Database != "" && b.Test.Query == "" {
		errs = append(errs, field.Required(at.Child("test", "query"), "the database is only where it runs"))
	}
	return append(errs, atMost(at.Child("test", "command"), len(b.Test.Command), maxArguments)...)
}

func (r Repository) validate(at *field.Path) field.ErrorList {
	errs := slices.Concat(optionalName(at.Child("claimName"), r.ClaimName), optionalName(at.Child("encryptionSecret"), r.EncryptionSecret))
	switch {
	case r.S3 == nil && r.ClaimName == "":
		return append(errs, field.Required(at, "set claimName or s3"))
	case r.S3 == nil:
		return errs
	case r.ClaimName != "":
		return append(errs, field.Forbidden(at.Child("s3"), "may not be set together with claimName"))
	}
	s3, at := r.S3, at.Child("s3")
	if s3.CredentialsSecret == "" {
		errs = append(errs, field.Required(at.Child("credentialsSecret"), "a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"))
	}
	return slices.Concat(errs, optionalName(at.Child("credentialsSecret"), s3.CredentialsSecret), optionalName(at.Child("caSecret"), s3.CASecret),
		matching(at.Child("endpoint"), s3.Endpoint, endpointPattern, "a host or host:port that serves HTTPS"),
		matching(at.Child("bucket"), s3.Bucket, bucketPattern, "a bucket's name, without a path"),
		matching(at.Child("path"), s3.Path, pathPattern, "up to 8 folders, of letters, digits, '.', '_' and '-'"),
		matching(at.Child("region"), s3.Region, regionPattern, "a name such as eu-west-1"))
}

func (s *RestoreSource) validate(hasBackups bool, at *field.Path) field.ErrorList {
	if s == nil {
		return nil
	}
	errs := slices.Concat(optionalName(at.Child("namespace"), s.Namespace), optionalName(at.Child("cluster"), s.Cluster), optionalName(at.Child("component"), s.Component),
		matching(at.Child("lineage"), s.Lineage, lineagePattern, "as in the source's status, such as 20300101T020000Z-1a2b3c"),
		matching(at.Child("backup"), s.Backup, backupPattern, "a backup's name, as in the source's status"))
	switch _, err := time.Parse(time.RFC3339, s.Time); {
	case s.Time != "" && err != nil:
		errs = append(errs, field.Invalid(at.Child("time"), s.Time, "must be in RFC 3339, with its zone, such as 2030-01-01T02:00:00Z"))
	case s.Time != "" && s.Backup != "":
		errs = append(errs, field.Forbidden(at.Child("time"), "may not be set together with backup"))
	}
	switch known := []IfNone{BlockIfNone, InitializeIfNone}; {
	case s.IfNone != "" && !slices.Contains(known, s.IfNone):
		errs = append(errs, field.NotSupported(at.Child("ifNone"), s.IfNone, known))
	case s.IfNone == InitializeIfNone && s.Backup+s.Lineage != "":
		errs = append(errs, field.Forbidden(at.Child("ifNone"), "a backup or a lineage that is named must exist"))
	}
	switch {
	case s.Repository != nil:
		return append(errs, s.Repository.validate(at.Child("repository"))...)
	case !hasBackups:
		return append(errs, field.Required(at.Child("repository"), "the component has no backup to take it from"))
	}
	return errs
}

func optionalName(at *field.Path, name string) field.ErrorList {
	if name == "" {
		return nil
	}
	return invalidForEach(at, name, validation.IsDNS1123Subdomain(name))
}

func matching(at *field.Path, value string, pattern *regexp.Regexp, want string) field.ErrorList {
	if pattern.MatchString(value) {
		return nil
	}
	return field.ErrorList{field.Invalid(at, value, "must be "+want)}
}
