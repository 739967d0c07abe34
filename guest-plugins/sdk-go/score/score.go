// Package score says which of the nodes that pass is best. The highest sum of weight × scaled value wins.
package score

import (
	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_score"
)

// Scale says how the host scales raw values, over the nodes that pass.
type Scale = wit.Scale

// The values of a Scale.
const (
	ScaleRaw        = wit.Scale_Raw
	ScaleShareOfMax = wit.Scale_ShareOfMax
	ScaleBelowMax   = wit.Scale_BelowMax
	ScaleMinToMax   = wit.Scale_MinToMax
	ScaleMirrored   = wit.Scale_Mirrored
)

var (
	terms  []wit.Term
	raters []func(*scoria.Pod, scoria.Node) float64
)

// Register adds a term, of at most 32. With ScaleRaw, values of 0 to 100 are customary.
func Register(name string, weight float64, scale Scale, rate func(*scoria.Pod, scoria.Node) float64) {
	terms, raters = append(terms, wit.Term{Name: name, Weight: weight, Scale: scale}), append(raters, rate)
}

// Terms is called by the host.
func Terms() []wit.Term { return terms }

// RunTerm is called by the host.
func RunTerm(term, id uint32, rows []uint32) wit.Answer {
	defer call.Begin()()
	pod, values := &scoria.Pod{ID: id}, make([]float64, len(rows))
	for at, row := range rows {
		values[at] = raters[term](pod, scoria.Node{ID: row})
	}
	return wit.Answer{Values: wit.MakeValuesListed(values), Reach: call.Reach()}
}
