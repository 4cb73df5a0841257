//go:build manual

// Command manual writes the manual pages and shell completions under a share folder.
// Its arguments are that folder and the version, and its input is the help of iotrace-mpi merge.
package main

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"iotrace/cmd/internal/cli"
)

func main() {
	share, version := os.Args[1], os.Args[2]
	place := func(name string) string {
		path := filepath.Join(share, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			log.Fatal(err)
		}
		return path
	}
	help, err := io.ReadAll(os.Stdin)
	root := cli.Tree()
	mpi := &cobra.Command{Use: "iotrace-mpi merge -o OUT PROFILE...",
		Short: "Merge iotrace's parts from node-local disks through MPI"}
	err = errors.Join(err,
		root.GenBashCompletionFileV2(place("bash-completion/completions/iotrace"), true),
		root.GenZshCompletionFile(place("zsh/site-functions/_iotrace")),
		root.GenFishCompletionFile(place("fish/vendor_completions.d/iotrace.fish"), true))

	escapeMarkdown(root)
	mpi.Long = "```\n" + string(help) + "```"
	for _, command := range []*cobra.Command{root, mpi} {
		command.DisableAutoGenTag = true
		header := &doc.GenManHeader{Source: "iotrace " + version, Manual: "iotrace manual"}
		err = errors.Join(err, doc.GenManTree(command, header, filepath.Dir(place("man/man1/iotrace.1"))))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// escapeMarkdown keeps the help as it is, for cobra reads it as Markdown.
func escapeMarkdown(command *cobra.Command) {
	escape := strings.NewReplacer("*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`).Replace
	paragraphs := strings.Split(command.Long, "\n\n")
	for i, paragraph := range paragraphs {
		if paragraphs[i] = escape(paragraph); strings.Contains(paragraph, "  ") {
			paragraphs[i] = "```\n" + paragraph + "\n```"
		}
	}
	command.Long = strings.Join(paragraphs, "\n\n")
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	for _, child := range command.Commands() {
		escapeMarkdown(child)
	}
}
