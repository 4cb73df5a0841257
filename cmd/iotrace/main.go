// Command iotrace tells where an unmodified program's I/O time goes, and why.
package main

import (
	"os"

	"iotrace/cmd/internal/cli"
	"iotrace/loader"
)

func main() {
	switch os.Args[0] {
	case loader.GuardianRole:
		loader.RunGuardian()
	case loader.AnchorRole:
		loader.RunAnchor()
	default:
		os.Exit(cli.Main(os.Args[1:]))
	}
}
