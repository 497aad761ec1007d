// Kmaster is the configuration server and its command line.
package main

import (
	"os"

	"kmaster/cmd/kmaster/root"
	"kmaster/internal/ui/cli"
)

func main() {
	os.Exit(cli.Main(root.Command(), root.EnvPrefix))
}
