package scoria

import (
	queues "scoria.sh/scoria/wit/scoria_plugin_queues"
	"scoria.sh/scoria/wit/types"
)

// Queue is a queue, for the length of one call. Amounts are of its own jobs, with trial placements.
type Queue struct {
	ID uint32

	labels, annotations lazyMap[string, types.Option[string]]
	spec                lazy[queues.QueueSpec]
	name                lazy[string]
	amounts             lazyMap[queues.QueueAmount, Resources]
}

// Label is one of its labels, or empty.
func (q *Queue) Label(key string) string {
	return q.labels.get(key, func(key string) types.Option[string] { return queues.Label(q.ID, key) }).Some()
}

// Annotation is one of its annotations, or empty.
func (q *Queue) Annotation(key string) string {
	return q.annotations.get(key, func(key string) types.Option[string] { return queues.Annotation(q.ID, key) }).Some()
}

// Name is its name.
func (q *Queue) Name() string { return q.name.of(q.ID, queues.Name) }

// Priority is its spec.priority.
func (q *Queue) Priority() int32 { return q.spec.of(q.ID, queues.Spec).Priority }

// Weight is its spec.weight, at least 1.
func (q *Queue) Weight() uint32 { return q.spec.of(q.ID, queues.Spec).Weight }

// Open says whether its state is Open.
func (q *Queue) Open() bool { return q.spec.of(q.ID, queues.Spec).Open }

// Reclaimable is its spec.reclaimable.
func (q *Queue) Reclaimable() bool { return q.spec.of(q.ID, queues.Spec).Reclaimable }

// Parent is its parent, or nil.
func (q *Queue) Parent() *Queue {
	if id, exists := q.spec.of(q.ID, queues.Spec).Parent.Get(); exists {
		return &Queue{ID: id}
	}
	return nil
}

// Capability is its spec.capability. A resource that is not listed has no limit.
func (q *Queue) Capability() Resources { return q.amount(queues.QueueAmount_Capability) }

// Guarantee is its spec.guarantee.resource.
func (q *Queue) Guarantee() Resources { return q.amount(queues.QueueAmount_Guarantee) }

// Deserved is its spec.deserved.
func (q *Queue) Deserved() Resources { return q.amount(queues.QueueAmount_Deserved) }

// Allocated is the requests of its placed pods, without terminating ones.
func (q *Queue) Allocated() Resources { return q.amount(queues.QueueAmount_Allocated) }

// Demand is Allocated, plus the requests of pods that wait for a node.
func (q *Queue) Demand() Resources { return q.amount(queues.QueueAmount_Demand) }

func (q *Queue) amount(which queues.QueueAmount) Resources {
	return q.amounts.get(which, func(which queues.QueueAmount) Resources {
		return ResourcesOf(queues.Amounts(q.ID, which))
	})
}
