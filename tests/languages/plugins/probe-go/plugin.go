// This plugin uses every family that the host calls. Each language's probe behaves exactly as it does.
package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"scoria.sh/scoria"
	"scoria.sh/scoria/admit"
	"scoria.sh/scoria/evict"
	"scoria.sh/scoria/filter"
	"scoria.sh/scoria/gang"
	"scoria.sh/scoria/hold"
	"scoria.sh/scoria/order"
	"scoria.sh/scoria/score"
	pods "scoria.sh/scoria/wit/scoria_plugin_pods"
	"scoria.sh/scoria/wit/types"
)

type probe struct {
	ClosedLabel string  `json:"closedLabel"`
	Weight      float64 `json:"weight"`
}

func init() {
	scoria.Plugin("probe", "0.1.0", probe{Weight: 1}, func(plugin probe, setup *scoria.Setup) error {
		if plugin.ClosedLabel == "" {
			return errors.New("missing argument `closedLabel`")
		}
		if plugin.Weight < 0 {
			return errors.New("argument `weight` is negative")
		}
		setup.Notes = append(setup.Notes, "closes by "+plugin.ClosedLabel)
		order.Register(order.Hooks{Job: func(job *scoria.Job) order.Key {
			return order.Key{0, number(job.Annotation("rank"))}
		}})
		admit.Register(admit.Hooks{Valid: valid, Allocatable: allocatable})
		gang.Register(gang.Hooks{Shortfall: shortfall})
		filter.Register("closed", plugin.closed)
		score.Register("neighbour", plugin.Weight, score.ScaleRaw, neighbour)
		evict.Register(evict.Hooks{Stance: stance})
		hold.Register(hold.Hooks{
			WantsHold: func(*scoria.Job, hold.Waiter) hold.Claim { return hold.ClaimUrgent },
			MayBorrow: func(_ *scoria.Job, _ types.Option[float64], borrower *scoria.Job) bool {
				return borrower.Label("borrows") == "true"
			},
		})
		return nil
	})
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func valid(job *scoria.Job) admit.Vote {
	if job.Label("banned") != "true" {
		return admit.Abstain
	}
	queue := job.Queue()
	message := fmt.Sprintf("%s %s %d %d %g %s %d %s", job.Namespace(), job.Name(), job.MinMember(),
		job.Members().Pending, job.Pending()["cpu"], queue.Name(), queue.Weight(), queue.Label("team"))
	return admit.Reject(admit.Refusal{Reason: "Banned", Message: message})
}

func allocatable(_ *scoria.Job, ask scoria.Resources) admit.Vote {
	if ask["example.com/licence"] > 2 {
		return admit.Reject(admit.Refusal{Reason: "TooLarge", Message: "too large"})
	}
	return admit.Abstain
}

func shortfall(job *scoria.Job) gang.Need {
	return gang.Need{Members: uint32(max(number(job.Annotation("at-least"))-float64(job.Members().Ready), 0))}
}

func (p probe) closed(pod *scoria.Pod, node scoria.Node) filter.Reason {
	if pod.Label("crash") == "true" {
		panic("boom")
	}
	if node.Label(p.ClosedLabel) != "true" {
		return filter.Pass
	}
	cordoned := map[bool]int{true: 1}[node.Cordoned()]
	return filter.Refuse(fmt.Sprintf("%s %s %g %s %d %s %g %s %d", node.Name(), node.Annotation("why"),
		node.Free("cpu"), node.Taints()[0].Key, cordoned, pod.Namespace(), pod.Requests()["cpu"],
		pod.Queue().Name(), len(pods.HostPorts(pod.ID))))
}

func neighbour(_ *scoria.Pod, node scoria.Node) float64 {
	nodes := scoria.Nodes()
	return nodes[(slices.Index(nodes, node)+1)%len(nodes)].Requested("cpu")
}

func stance(_ evict.Eviction, pod *scoria.Pod) evict.Stance {
	if pod.Label("keep") == "true" {
		return evict.Protect("it is kept")
	}
	return evict.Offer
}

func main() {}
