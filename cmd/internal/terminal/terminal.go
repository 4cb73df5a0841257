// Package terminal keeps what the commands print safe and tidy on a terminal.
package terminal

import (
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// Printable quotes a name that would otherwise control the terminal.
func Printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r == '\uFFFD' || !strconv.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// Progress is stderr if that can show progress, and else nil.
func Progress() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr
	}
	return nil
}
