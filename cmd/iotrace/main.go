// Command iotrace tells where an unmodified program's I/O time goes, and why.
package main

import (
	"os"

	"iotrace/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
