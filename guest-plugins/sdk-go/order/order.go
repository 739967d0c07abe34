// Package order says who goes first.
package order

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_order"
	"scoria.sh/scoria/wit/types"
)

// Key is up to 32 numbers, compared in turn. The lower goes first; on a tie the next plugin decides.
type Key = []float64

// Hooks are the orders that a plugin has a view on. The host stops asking about one that is nil.
type Hooks struct {
	// Queue orders queues.
	Queue func(*scoria.Queue) Key
	// QueuesMovedBy lists the other queues whose keys can change when this one's Allocated does.
	QueuesMovedBy func(*scoria.Queue) []*scoria.Queue
	// Job orders the jobs of one queue.
	Job func(*scoria.Job) Key
	// Task orders the pods of one job.
	Task func(*scoria.Pod) Key
	// Victim orders the pods that might be evicted for asker.
	Victim func(asker *scoria.Job, pod *scoria.Pod) Key
}

var registered Hooks

// Register sets the plugin's orders.
func Register(hooks Hooks) { registered = hooks }

func pack(answered bool, ids []uint32, key func(uint32) Key) types.Option[wit.Keys] {
	defer call.Begin()()
	if !answered {
		return types.None[wit.Keys]()
	}
	var keys wit.Keys
	for _, id := range ids {
		numbers := key(id)
		keys.Lengths = append(keys.Lengths, uint8(min(len(numbers), 255)))
		keys.Numbers = append(keys.Numbers, numbers...)
	}
	return types.Some(keys)
}

// QueueKeys is called by the host.
func QueueKeys(ids []uint32) types.Option[wit.Keys] {
	return pack(registered.Queue != nil, ids, func(id uint32) Key { return registered.Queue(&scoria.Queue{ID: id}) })
}

// QueuesMovedBy is called by the host.
func QueuesMovedBy(id uint32) types.Option[[]uint32] {
	defer call.Begin()()
	if registered.QueuesMovedBy == nil {
		return types.None[[]uint32]()
	}
	var moved []uint32
	for _, queue := range registered.QueuesMovedBy(&scoria.Queue{ID: id}) {
		moved = append(moved, queue.ID)
	}
	return types.Some(moved)
}

// JobKeys is called by the host.
func JobKeys(ids []uint32) types.Option[wit.Keys] {
	return pack(registered.Job != nil, ids, func(id uint32) Key { return registered.Job(&scoria.Job{ID: id}) })
}

// TaskKeys is called by the host.
func TaskKeys(ids []uint32) types.Option[wit.Keys] {
	return pack(registered.Task != nil, ids, func(id uint32) Key { return registered.Task(&scoria.Pod{ID: id}) })
}

// VictimKeys is called by the host.
func VictimKeys(asker uint32, ids []uint32) types.Option[wit.Keys] {
	job := &scoria.Job{ID: asker}
	return pack(registered.Victim != nil, ids, func(id uint32) Key { return registered.Victim(job, &scoria.Pod{ID: id}) })
}
