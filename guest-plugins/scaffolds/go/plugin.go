// This plugin keeps pods off nodes that are under maintenance, and prefers the emptiest of the others.
package main

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/filter"
	"scoria.sh/scoria/score"
)

// Each exported field would be an argument in the conf.
type arguments struct{}

func init() {
	scoria.Plugin("plugin-name", "0.1.0", arguments{}, func(arguments, *scoria.Setup) error {
		filter.Register("maintenance", outsideMaintenance)
		score.Register("free-cpu", 1, score.ScaleRaw, freeCPU)
		return nil
	})
}

func outsideMaintenance(_ *scoria.Pod, node scoria.Node) filter.Reason {
	if node.Label("example.com/maintenance") == "true" {
		return filter.Refuse("node(s) were under maintenance")
	}
	return filter.Pass
}

func freeCPU(_ *scoria.Pod, node scoria.Node) float64 {
	return 100 * max(node.Free("cpu"), 0) / max(node.Allocatable("cpu"), 1)
}

// The scheduler calls the hooks, and never this.
func main() {}
