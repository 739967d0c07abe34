// Package call keeps what the SDK learns about the hook call in progress.
package call

import (
	"fmt"
	"os"
	"path"
	"runtime"
	"strings"

	witRuntime "scoria.sh/scoria/wit/runtime"
	types "scoria.sh/scoria/wit/scoria_plugin_types"
)

var (
	// Serial tells this call from every other.
	Serial uint64
	// SawOtherNodes says that the answer for a node may depend on any other node.
	SawOtherNodes bool
	// Configure is the plugin's own start, as scoria.Plugin registered it.
	Configure func(arguments string, hierarchy bool) (name, version string, notes []string, err error)
)

// Begin starts a call. Every export opens with `defer call.Begin()()`.
func Begin() (end func()) {
	witRuntime.Unpin()
	Serial++
	SawOtherNodes = false
	return giveUpOnPanic
}

// Reach says how far a change reaches into this call's answer.
func Reach() types.Reach {
	if SawOtherNodes {
		return types.MakeReachEverywhere()
	}
	return types.MakeReachLocal(0)
}

// The host quotes the last lines of output, which in Go's own report are the least telling.
func giveUpOnPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	var places []string
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for frame, more := frames.Next(); more && len(places) < 3; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "scoria.sh/") {
			places = append(places, fmt.Sprintf("%s:%d in %s", path.Base(frame.File), frame.Line, frame.Function))
		}
	}
	message := strings.Join(strings.Fields(fmt.Sprint(cause)), " ")
	fmt.Fprintf(os.Stderr, "panic: %.400s, at %s\n", message, strings.Join(places, ", from "))
	os.Exit(1)
}
