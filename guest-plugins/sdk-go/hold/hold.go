// Package hold says which waiting job has room kept for it.
package hold

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_hold"
	"scoria.sh/scoria/wit/types"
)

// Waiter is the history that the host keeps of a job whose gang lacks only room.
type Waiter = wit.Waiter

// Claim says whether room should be held for a job.
type Claim = wit.Claim

// The values of a Claim.
const (
	ClaimNo     = wit.Claim_No
	ClaimInTurn = wit.Claim_InTurn
	ClaimUrgent = wit.Claim_Urgent
)

// Hooks are a plugin's rules for holds. A function that is nil says no.
type Hooks struct {
	// WantsHold says whether room should be held for a job, given the host's history of it.
	WantsHold func(job *scoria.Job, history Waiter) Claim
	// LastingOwners are the kinds of controller whose pods a hold never expects to end.
	LastingOwners []string
	// MayBorrow says whether borrower may use held room. Expected is when the holder should get it.
	MayBorrow func(holder *scoria.Job, expected types.Option[float64], borrower *scoria.Job) bool
}

var registered Hooks

// Register sets the plugin's rules.
func Register(hooks Hooks) { registered = hooks }

// WantsHold is called by the host.
func WantsHold(waiter Waiter) Claim {
	defer call.Begin()()
	if registered.WantsHold == nil {
		return ClaimNo
	}
	return registered.WantsHold(&scoria.Job{ID: waiter.Job}, waiter)
}

// LastingOwners is called by the host.
func LastingOwners() []string { return registered.LastingOwners }

// MayBorrow is called by the host.
func MayBorrow(holder uint32, expected types.Option[float64], borrower uint32) bool {
	defer call.Begin()()
	return registered.MayBorrow != nil &&
		registered.MayBorrow(&scoria.Job{ID: holder}, expected, &scoria.Job{ID: borrower})
}
