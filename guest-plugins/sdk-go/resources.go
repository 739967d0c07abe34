package scoria

import (
	cluster "scoria.sh/scoria/wit/scoria_plugin_cluster"
	types "scoria.sh/scoria/wit/scoria_plugin_types"
)

var (
	resourceIDs   lazyMap[string, uint32]
	resourceNames lazyMap[uint32, string]
)

// Resources are amounts by name, in millicores for cpu, bytes for memory, and else whole units.
type Resources map[string]float64

// ResourcesOf names the amounts of the generated bindings.
func ResourcesOf(amounts []types.Amount) Resources {
	named := make(Resources, len(amounts))
	for _, amount := range amounts {
		named[ResourceName(amount.Resource)] = amount.Value
	}
	return named
}

// ResourceID is what the generated bindings call a resource.
func ResourceID(name string) uint32 { return resourceIDs.get(name, cluster.ResourceByName) }

// ResourceName is the inverse of [ResourceID].
func ResourceName(id uint32) string { return resourceNames.get(id, cluster.ResourceName) }
