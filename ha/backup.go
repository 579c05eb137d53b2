package ha

import "time"

// RepositoryDir holds the files that open a repository, where it has them: AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY,
// ca.crt and passphrase. The kubelet keeps them up to date.
const RepositoryDir = "/etc/ballast/repository"

// Backups is how an engine takes and restores backups.
//
// Each backup, restore and test is a Job that runs sh in the main container's image. Ballast's part of the script
// chooses the lineage and the backup, and reports. The engine's part works the tool. docs/engines.md lists the
// functions that it defines, and the variables that it gets.
type Backups struct {
	_ [0]func()

	// Script returns the engine's part. It must be pure, and must hold none of the user's text.
	Script func(Site) string

	// Archives means that the primary also sends its log to the repository. The main container then gets the repository
	// too, Amend directs the log to Site.Archive, and each Inspection of the primary has an Archive.
	Archives bool
}

// Archive is how far a primary has got with sending its log to the repository.
type Archive struct {
	_ [0]struct{}

	// Until is a time up to which the archive is certain to reach, or zero.
	Until time.Time
	// BehindSince is when the oldest part that waits was written, once archiving fails or lags. Otherwise it is zero.
	BehindSince time.Time
	// Pending is how many bytes wait. If any do, Used is how many the data and the log take on the volume.
	Pending, Used int64
}
