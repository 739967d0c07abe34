// Package admit says whether a job may go on.
package admit

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_admit"
	shared "scoria.sh/scoria/wit/scoria_plugin_types"
	"scoria.sh/scoria/wit/types"
)

// Vote is a plugin's answer.
type Vote = wit.Vote

// Refusal says why a job may not go on. Reason is one CamelCase word, and Message the cause.
type Refusal = shared.Refusal

// The votes that are not a [Reject].
var (
	Abstain = wit.MakeVoteAbstain()
	Permit  = wit.MakeVotePermit()
	// LastResort, for Overused and Allocatable, waits while any other queue can place something.
	LastResort = wit.MakeVoteLastResort()
)

// Reject holds the job.
func Reject(refusal Refusal) Vote { return wit.MakeVoteReject(refusal) }

// Hooks are the questions that a plugin has a view on. The host stops asking about one that is nil.
type Hooks struct {
	// Valid says whether this job may be placed at all.
	Valid func(*scoria.Job) Vote
	// Enqueueable says whether it may be enqueued. After a Permit, later tiers are not asked.
	Enqueueable func(*scoria.Job) Vote
	// Overused rejects a queue that has had enough.
	Overused func(*scoria.Queue) Vote
	// Allocatable says whether the job's queue may take ask more, for pods to be bound together.
	Allocatable func(job *scoria.Job, ask scoria.Resources) Vote
	// MayReclaim says whether the job's queue may take ask from other queues.
	MayReclaim func(job *scoria.Job, ask scoria.Resources) Vote
}

var registered Hooks

// Register sets the plugin's votes.
func Register(hooks Hooks) { registered = hooks }

func vote(answered bool, ask func() Vote) types.Option[Vote] {
	defer call.Begin()()
	if !answered {
		return types.None[Vote]()
	}
	return types.Some(ask())
}

// Valid is called by the host.
func Valid(job uint32) types.Option[Vote] {
	return vote(registered.Valid != nil, func() Vote {
		return registered.Valid(&scoria.Job{ID: job})
	})
}

// Enqueueable is called by the host.
func Enqueueable(job uint32) types.Option[Vote] {
	return vote(registered.Enqueueable != nil, func() Vote {
		return registered.Enqueueable(&scoria.Job{ID: job})
	})
}

// Overused is called by the host.
func Overused(queue uint32) types.Option[Vote] {
	return vote(registered.Overused != nil, func() Vote {
		return registered.Overused(&scoria.Queue{ID: queue})
	})
}

// Allocatable is called by the host.
func Allocatable(job uint32, ask []shared.Amount) types.Option[Vote] {
	return vote(registered.Allocatable != nil, func() Vote {
		return registered.Allocatable(&scoria.Job{ID: job}, scoria.ResourcesOf(ask))
	})
}

// MayReclaim is called by the host.
func MayReclaim(job uint32, ask []shared.Amount) types.Option[Vote] {
	return vote(registered.MayReclaim != nil, func() Vote {
		return registered.MayReclaim(&scoria.Job{ID: job}, scoria.ResourcesOf(ask))
	})
}
