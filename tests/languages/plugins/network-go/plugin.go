// This plugin takes the last device that is offered, and lets a gang lie anywhere.
package main

import (
	"math/bits"

	"scoria.sh/scoria"
	"scoria.sh/scoria/devices"
	_ "scoria.sh/scoria/domains"
	wit "scoria.sh/scoria/wit/scoria_plugin_devices"
	"scoria.sh/scoria/wit/types"
)

func init() {
	scoria.Plugin("network", "0.1.0", struct{}{}, func(struct{}, *scoria.Setup) error {
		devices.Register(chooseLast)
		return nil
	})
}

func chooseLast(_ *scoria.Pod, _ string, _ wit.Ask, _ []wit.Shape, pools []wit.Pool) types.Option[wit.Answer] {
	var answer wit.Answer
	for _, pool := range pools {
		last := uint64(1) << bits.Len64(pool.Offered) >> 1
		answer.Picks = append(answer.Picks, wit.MakePickChosen(wit.Choice{Devices: last}))
	}
	return types.Some(answer)
}

func main() {}
