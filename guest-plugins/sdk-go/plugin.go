// Package scoria is for writing Scoria scheduler plugins in Go.
//
// A plugin calls [Plugin] from an init function, and registers its hooks with the packages order,
// admit, gang, filter, score, evict, hold, devices and domains. It exports the families whose
// packages it imports.
//
// Facts are fetched when a hook first asks for them, and the host reuses each answer until a fact
// that it read changes. So a hook must answer from its arguments and from what it reads in that very
// call. What this package does not wrap is in the generated packages under wit, which take each
// object's ID.
package scoria

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"scoria.sh/scoria/internal/call"
)

// Setup is the rest of a plugin's entry in the conf, and its remarks on it.
type Setup struct {
	// Hierarchy is the flag enableHierarchy.
	Hierarchy bool
	// Notes tell the operator something, such as that an argument has no effect.
	Notes []string
}

// Plugin defines the plugin. The conf's arguments are decoded over defaults, as JSON, and an unknown
// one is refused. Then configure validates them and registers the hooks; its error refuses the conf.
func Plugin[A any](name, version string, defaults A, configure func(arguments A, setup *Setup) error) {
	call.Configure = func(arguments string, hierarchy bool) (string, string, []string, error) {
		setup := Setup{Hierarchy: hierarchy}
		err := decode(arguments, &defaults)
		if err == nil {
			err = configure(defaults, &setup)
		}
		return name, version, setup.Notes, err
	}
}

func decode(arguments string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("argument `%s`: expected %s, not %s", mismatch.Field, mismatch.Type, mismatch.Value)
	}
	// encoding/json has no type for this error.
	if name, unknown := strings.CutPrefix(fmt.Sprint(err), "json: unknown field "); unknown {
		return fmt.Errorf("unknown argument `%s`", strings.Trim(name, `"`))
	}
	return err
}

// DependOnOtherNodes says that this answer for a node may depend on any other node. The SDK calls it
// for you. Call it yourself after reading other nodes through the generated packages.
func DependOnOtherNodes() { call.SawOtherNodes = true }
