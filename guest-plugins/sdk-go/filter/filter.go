// Package filter says which nodes may take a pod. The host itself checks that the pod's requests fit.
package filter

import (
	"cmp"
	"slices"

	"scoria.sh/scoria"
	"scoria.sh/scoria/internal/call"
	wit "scoria.sh/scoria/wit/scoria_plugin_filter"
)

// Reason says why a node is refused.
type Reason = wit.Reason

// A verdict is one byte. The last two are kept for the reasons that do not fit.
const mostReasons = 253

// Pass is the answer for a node that may take the pod.
var Pass Reason

// Refuse is a reason that no eviction lifts. It follows a count, as in "3 node(s) had no licence".
func Refuse(text string) Reason { return Reason{Text: cmp.Or(text, "node(s) were refused")} }

// RefuseForNow is a reason that may lift when pods end or are evicted.
func RefuseForNow(text string) Reason { return Reason{Text: text, Resolvable: true} }

var (
	names  []string
	checks []func(*scoria.Pod, scoria.Node) Reason
)

// Register adds a check, of at most 32. Each one's answers are kept apart, so one that reads little
// is seldom asked again.
func Register(name string, check func(*scoria.Pod, scoria.Node) Reason) {
	names, checks = append(names, name), append(checks, check)
}

// Checks is called by the host.
func Checks() []string { return names }

// RunCheck is called by the host.
func RunCheck(check, id uint32, rows []uint32) wit.Answer {
	defer call.Begin()()
	pod, codes := &scoria.Pod{ID: id}, make([]uint8, len(rows))
	var reasons []Reason
	for at, row := range rows {
		reason := checks[check](pod, scoria.Node{ID: row})
		if reason == Pass {
			continue
		}
		if len(reasons) >= mostReasons && !slices.Contains(reasons, reason) {
			reason.Text = "node(s) were refused for other reasons"
		}
		index := slices.Index(reasons, reason)
		if index < 0 {
			index, reasons = len(reasons), append(reasons, reason)
		}
		codes[at] = uint8(index + 1)
	}
	return wit.Answer{Verdicts: wit.MakeVerdictsListed(codes), Reasons: reasons, Reach: call.Reach()}
}
