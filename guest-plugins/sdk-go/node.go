package scoria

import (
	"slices"

	nodes "scoria.sh/scoria/wit/scoria_plugin_nodes"
)

// Node is a node, for the length of one call. Its facts are look-ups in columns that the SDK holds.
type Node struct{ ID uint32 }

// Name is its name.
func (n Node) Name() string { return specs().names.get(nodes.Names)[n.ID] }

// Label is one of its labels, or empty.
func (n Node) Label(key string) string { return labelColumn(key).at(n.ID) }

// HasLabel tells a label that is empty from one that is absent.
func (n Node) HasLabel(key string) bool { return labelColumn(key).rows[n.ID] != 0 }

// Annotation is one of its annotations, or empty.
func (n Node) Annotation(key string) string { return annotationColumn(key).at(n.ID) }

// Allocatable is its status.allocatable of a resource.
func (n Node) Allocatable(resource string) float64 {
	return specs().allocatable.get(resource, func(name string) []float64 {
		return nodes.Allocatable(ResourceID(name))
	})[n.ID]
}

// Requested is the sum of its pods' requests, with trial placements but not the pod being placed.
func (n Node) Requested(resource string) float64 { return requestedColumn(resource)[n.ID] }

// Free is Allocatable less Requested. It is negative on a node that is overfull.
func (n Node) Free(resource string) float64 { return n.Allocatable(resource) - n.Requested(resource) }

// Cordoned is its spec.unschedulable.
func (n Node) Cordoned() bool {
	_, found := slices.BinarySearch(specs().cordoned.get(func() []uint32 {
		return slices.Sorted(slices.Values(nodes.Cordoned()))
	}), n.ID)
	return found
}

// Taints are its taints. Nodes share the slice, so leave it as it is.
func (n Node) Taints() []nodes.Taint {
	column := specs().taints.get(nodes.Taints)
	return column.Sets[column.Rows[n.ID]]
}
