package main

import "testing"

func TestBigChanges(t *testing.T) {
	w := newWorld(t, "")
	const pooler = "components:\n  - {name: pooler, engine: pgbouncer, image: 'pgbouncer:1', dependsOn: [postgres]}"
	w.apply(shop("components:", pooler))
	w.env.Settle()
	w.unchanged(func() {
		w.run(0, "switchover shop postgres --dry-run", "")
		w.run(0, "plan -f -", shop("components:", pooler, "storage: 1Gi", "storage: 500Mi\n    replaceVolumes: true"))
		w.run(0, "move shop shop-postgres-0 --dry-run", "")
		w.run(0, "upgrade shop postgres --to 15 --dry-run", "")
		w.run(exitUsage, "upgrade shop postgres --to 15", "")
		w.run(exitBlocked, "upgrade shop pooler --to 2 --yes", "")
		w.run(exitBlocked, "revert-upgrade shop postgres --yes", "")
	})
	w.run(0, "upgrade shop postgres --to 15 --yes --wait", "")
	w.unchanged(func() { w.run(0, "revert-upgrade shop postgres --dry-run", "") })
	w.run(0, "accept-upgrade shop postgres --yes --wait", "")
	w.golden()
}
