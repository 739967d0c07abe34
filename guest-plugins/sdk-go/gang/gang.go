// Package gang says how many pods must be bound together.
package gang

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_gang"
	"scoria.sh/scoria/wit/types"
)

// Need is how many more pods a job needs: in all, and for each of its roles or for none.
type Need = wit.Need

// Hooks are a plugin's rules for gangs. Either may be nil.
type Hooks struct {
	// Shortfall says how many more pods the job needs before any is bound.
	Shortfall func(*scoria.Job) Need
	// Starving says whether this job may evict others.
	Starving func(*scoria.Job) bool
}

var registered Hooks

// Register sets the plugin's rules.
func Register(hooks Hooks) { registered = hooks }

// Shortfall is called by the host.
func Shortfall(job uint32) Need {
	defer call.Begin()()
	if registered.Shortfall == nil {
		return Need{}
	}
	return registered.Shortfall(&scoria.Job{ID: job})
}

// Starving is called by the host.
func Starving(job uint32) types.Option[bool] {
	defer call.Begin()()
	if registered.Starving == nil {
		return types.None[bool]()
	}
	return types.Some(registered.Starving(&scoria.Job{ID: job}))
}
