package scoria

import (
	pods "scoria.sh/scoria/wit/scoria_plugin_pods"
	"scoria.sh/scoria/wit/types"
)

// Pod is a pod, for the length of one call. Pods that agree on the facts that a hook read share its answer.
type Pod struct {
	ID uint32

	labels, annotations                  lazyMap[string, types.Option[string]]
	requests                             lazy[Resources]
	name, namespace, priorityClass, role lazy[string]
	created                              lazy[float64]
	started                              lazy[types.Option[float64]]
	priority                             lazy[int32]
	index, node                          lazy[types.Option[uint32]]
	tolerations                          lazy[[]pods.Toleration]
	images                               lazy[[]string]
	job                                  lazy[*Job]
	queue                                lazy[*Queue]
}

// Label is one of its labels, or empty.
func (p *Pod) Label(key string) string {
	return p.labels.get(key, func(key string) types.Option[string] { return pods.Label(p.ID, key) }).Some()
}

// Annotation is one of its annotations, or empty.
func (p *Pod) Annotation(key string) string {
	return p.annotations.get(key, func(key string) types.Option[string] { return pods.Annotation(p.ID, key) }).Some()
}

// Requests is what it takes on a node, summed as the kubelet sums it, with one of pods.
func (p *Pod) Requests() Resources {
	return p.requests.get(func() Resources { return ResourcesOf(pods.Requests(p.ID)) })
}

// Name is its name. An answer that reads this serves no other pod.
func (p *Pod) Name() string { return p.name.of(p.ID, pods.Name) }

// Namespace is its namespace.
func (p *Pod) Namespace() string { return p.namespace.of(p.ID, pods.Namespace) }

// Created is its creation time, in seconds since the Unix epoch.
func (p *Pod) Created() float64 { return p.created.of(p.ID, pods.Created) }

// Started is when it started, or else was given its node.
func (p *Pod) Started() (float64, bool) { return p.started.of(p.ID, pods.Started).Get() }

// Priority is the annotation volcano.sh/task-priority, else the value of its PriorityClass.
func (p *Pod) Priority() int32 { return p.priority.of(p.ID, pods.Priority) }

// PriorityClass is the name of its PriorityClass, or empty.
func (p *Pod) PriorityClass() string { return p.priorityClass.of(p.ID, pods.PriorityClass) }

// Role is its volcano.sh/task-spec, or empty.
func (p *Pod) Role() string { return p.role.of(p.ID, pods.Role) }

// Index is the number that ends its name, if the name has three or more parts.
func (p *Pod) Index() (uint32, bool) { return p.index.of(p.ID, pods.Index).Get() }

// Tolerations are its tolerations.
func (p *Pod) Tolerations() []pods.Toleration { return p.tolerations.of(p.ID, pods.Tolerations) }

// Images has the image of each container and init container, as written.
func (p *Pod) Images() []string { return p.images.of(p.ID, pods.Images) }

// Job is its job.
func (p *Pod) Job() *Job { return p.job.get(func() *Job { return &Job{ID: pods.Job(p.ID)} }) }

// Queue is its job's queue. Unlike Job().Queue(), this lets the queue's jobs share an answer.
func (p *Pod) Queue() *Queue {
	return p.queue.get(func() *Queue { return &Queue{ID: pods.Queue(p.ID)} })
}

// Node is the node that it is placed on.
func (p *Pod) Node() (Node, bool) {
	DependOnOtherNodes()
	row, placed := p.node.of(p.ID, pods.Node).Get()
	return Node{row}, placed
}

// PodsOf wraps the ids of the generated bindings.
func PodsOf(ids []uint32) (all []*Pod) {
	for _, id := range ids {
		all = append(all, &Pod{ID: id})
	}
	return all
}
