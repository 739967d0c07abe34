// This plugin has the two families that the host does not call yet.
package main

import (
	_ "scoria.sh/scoria/devices"
	_ "scoria.sh/scoria/domains"
)

func main() {}
