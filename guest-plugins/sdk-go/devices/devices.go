// Package devices says which devices of a node a pod gets, in the contract's own types.
package devices

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_devices"
	"scoria.sh/scoria/wit/types"
)

// Chooser picks devices in each pool. Without an answer, the resource is left to the next plugin.
type Chooser func(pod *scoria.Pod, resource string, ask wit.Ask, shapes []wit.Shape, pools []wit.Pool) types.Option[wit.Answer]

var registered Chooser

// Register sets the plugin's chooser.
func Register(choose Chooser) { registered = choose }

// Choose is called by the host.
func Choose(pod, resource uint32, ask wit.Ask, shapes []wit.Shape, pools []wit.Pool) types.Option[wit.Answer] {
	defer call.Begin()()
	if registered == nil {
		return types.None[wit.Answer]()
	}
	return registered(&scoria.Pod{ID: pod}, scoria.ResourceName(resource), ask, shapes, pools)
}
