// This plugin takes in large lists from the host, in a hook that is itself given none.
package main

import (
	"fmt"
	"runtime"

	"scoria.sh/scoria"
	"scoria.sh/scoria/admit"
	nodes "scoria.sh/scoria/wit/scoria_plugin_nodes"
)

func init() {
	scoria.Plugin("stress", "0.1.0", struct{}{}, func(struct{}, *scoria.Setup) error {
		admit.Register(admit.Hooks{Valid: takeIn, Enqueueable: reportMemory})
		return nil
	})
}

// What one call took in must be intact in the next.
var keptNames []string

func takeIn(*scoria.Job) admit.Vote {
	for resource := range uint32(3) {
		if column := nodes.Allocatable(resource); column[0] == 0 {
			panic("a column was lost")
		}
	}
	names := nodes.LabelValues("example.com/rack")
	if keptNames != nil && keptNames[len(keptNames)-1] != names[len(names)-1] {
		panic("a string was overwritten")
	}
	keptNames = names
	return admit.Abstain
}

func reportMemory(*scoria.Job) admit.Vote {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return admit.Reject(admit.Refusal{Reason: "Memory", Message: fmt.Sprint(memory.NumGC, memory.Sys>>20)})
}

func main() {}
