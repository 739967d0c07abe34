// This plugin caps the GPUs that a team holds, over all the queues that carry the team's label.
package main

import (
	"fmt"

	"scoria.sh/scoria"
	"scoria.sh/scoria/admit"
)

type teamCap struct {
	Label    string `json:"label"`
	Resource string `json:"resource"`
	// A team that is not listed has no cap.
	Caps map[string]float64 `json:"caps"`
}

func init() {
	defaults := teamCap{Label: "example.com/team", Resource: "nvidia.com/gpu"}
	scoria.Plugin("team-cap", "0.1.0", defaults, func(plugin teamCap, setup *scoria.Setup) error {
		if len(plugin.Caps) == 0 {
			setup.Notes = append(setup.Notes, "without `caps` it has no effect")
		}
		admit.Register(admit.Hooks{Allocatable: plugin.allocatable})
		return nil
	})
}

func (t teamCap) allocatable(job *scoria.Job, ask scoria.Resources) admit.Vote {
	team, wanted := job.Queue().Label(t.Label), ask[t.Resource]
	most, capped := t.Caps[team]
	if !capped || wanted == 0 {
		return admit.Abstain
	}
	held := 0.0
	for _, queue := range scoria.Queues() {
		if queue.Label(t.Label) == team {
			held += queue.Allocated()[t.Resource]
		}
	}
	if held+wanted <= most {
		return admit.Abstain
	}
	return admit.Reject(admit.Refusal{
		Reason:     "TeamCap",
		Message:    fmt.Sprintf("team %s holds %g of its %g %s, and the job needs %g more", team, held, most, t.Resource, wanted),
		Advice:     "Wait for another of the team's jobs to end, or raise its cap.",
		UntilEased: true,
	})
}

func main() {}
