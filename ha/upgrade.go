package ha

// Upgrades is how an engine converts its data to another major version.
//
// Each step is a Job that runs sh in the main container's image, which must have both versions. docs/engines.md lists the
// functions that the script defines, and the variables that it gets. A probe tells the data's version in Report.Version.
type Upgrades struct {
	_ [0]func()

	// Script returns those functions. It must be pure, and must hold none of the user's text.
	Script func(Site) string
	// Check says why a component cannot be upgraded to a version, if its spec shows that. It must be pure.
	Check func(site Site, version string) error
	// Versions returns a command for sh that prints the major versions which an image can run, or "". The image pull check
	// runs it, so that no member is restarted on an image that cannot run its data. It must be pure.
	Versions func(Site) string
}
