// Kminion is the daemon that converges one node.
package main

import (
	"os"

	"kmaster/cmd/kminion/root"
	"kmaster/internal/ui/cli"
)

func main() {
	os.Exit(cli.Main(root.Command(), root.EnvPrefix))
}
