// Package evict says who may be evicted. A pod may go only if some plugin offers it and none protects it.
package evict

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_evict"
)

// Purpose says why room is wanted: for a job of the same queue, or of another.
type Purpose = wit.Purpose

// Stance is a plugin's view of one candidate.
type Stance = wit.Stance

// The values of a Purpose.
const (
	PurposePreempt = wit.Purpose_Preempt
	PurposeReclaim = wit.Purpose_Reclaim
)

// The stances that are not a [Protect].
var (
	Abstain = wit.MakeStanceAbstain()
	Offer   = wit.MakeStanceOffer()
)

// Protect keeps a pod from being evicted, whoever offers it.
func Protect(cause string) Stance { return wit.MakeStanceProtect(cause) }

// Eviction is a search for victims.
type Eviction struct {
	Purpose Purpose
	// WholeGangs says that the action may take a job's pods all together.
	WholeGangs bool
	// Asker is the job that wants the room.
	Asker *scoria.Job
}

// Hooks are a plugin's rules for eviction.
type Hooks struct {
	// Stance judges a pod as the next to go.
	Stance func(eviction Eviction, candidate *scoria.Pod) Stance
	// Offers says whether Stance can ever offer; nil says that it can. If not, it is asked only about
	// pods on offer.
	Offers func(Purpose) bool
}

var registered Hooks

// Register sets the plugin's rules.
func Register(hooks Hooks) { registered = hooks }

// Offers is called by the host.
func Offers(purpose Purpose) bool {
	defer call.Begin()()
	return registered.Stance != nil && (registered.Offers == nil || registered.Offers(purpose))
}

// Judge is called by the host.
func Judge(purpose Purpose, wholeGangs bool, asker uint32, candidates []uint32) []Stance {
	defer call.Begin()()
	eviction, stances := Eviction{purpose, wholeGangs, &scoria.Job{ID: asker}}, make([]Stance, len(candidates))
	for at, id := range candidates {
		stances[at] = Abstain
		if registered.Stance != nil {
			stances[at] = registered.Stance(eviction, &scoria.Pod{ID: id})
		}
	}
	return stances
}
