// Package lifecycle starts the plugin.
package lifecycle

import (
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_lifecycle"
	"scoria.sh/scoria/wit/types"
)

// Configure is called by the host.
func Configure(settings wit.Settings) types.Result[wit.Description, string] {
	defer call.Begin()()
	if call.Configure == nil {
		return types.Err[wit.Description]("the plugin must call scoria.Plugin from an init function")
	}
	name, version, notes, err := call.Configure(settings.Arguments, settings.Hierarchy)
	if err != nil {
		return types.Err[wit.Description](err.Error())
	}
	return types.Ok[wit.Description, string](wit.Description{Name: name, Version: version, Notes: notes})
}
