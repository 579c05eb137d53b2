// Package promise holds what releases have promised, as fixtures that its tests check: stored
// objects, rendered templates, a plan's JSON and the exported API. docs/compatibility.md has the rules.
package promise
