// Package domains says which part of the network a gang should lie in, in the contract's own types.
package domains

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_domains"
)

// Arranger plans where the pods that are to be bound together may go.
type Arranger func(job *scoria.Job, pods []*scoria.Pod) wit.Plan

var registered Arranger

// Register sets the plugin's arranger.
func Register(arrange Arranger) { registered = arrange }

// Arrange is called by the host.
func Arrange(job uint32, pods []uint32) wit.Plan {
	defer call.Begin()()
	if registered == nil {
		return wit.MakePlanAnywhere()
	}
	return registered(&scoria.Job{ID: job}, scoria.PodsOf(pods))
}
