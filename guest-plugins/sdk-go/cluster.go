package scoria

import (
	cluster "scoria.sh/scoria/wit/scoria_plugin_cluster"
	nodes "scoria.sh/scoria/wit/scoria_plugin_nodes"
	queues "scoria.sh/scoria/wit/scoria_plugin_queues"
)

// Nodes lists every node, by name. A filter or a score that reads this is asked again about all nodes.
func Nodes() (all []Node) {
	DependOnOtherNodes()
	for _, id := range specs().present.get(nodes.Present) {
		all = append(all, Node{id})
	}
	return all
}

// Queues lists every queue, by name.
func Queues() (all []*Queue) {
	for _, id := range queues.All() {
		all = append(all, &Queue{ID: id})
	}
	return all
}

// Allocatable is the sum over all nodes.
func Allocatable() Resources {
	DependOnOtherNodes()
	return ResourcesOf(cluster.Amounts(cluster.ClusterAmount_Allocatable))
}

// Requested is the requests of every pod on a node, whichever scheduler put it there.
func Requested() Resources {
	DependOnOtherNodes()
	return ResourcesOf(cluster.Amounts(cluster.ClusterAmount_Requested))
}

// Now is the cycle's time, in seconds since the Unix epoch. The answer then lasts for one cycle.
func Now() float64 { return cluster.Now() }

// HasReached says whether the cycle's time is at or past moment. If not, the host asks again then.
func HasReached(moment float64) bool { return cluster.HasReached(moment) }
