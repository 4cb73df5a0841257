package running

import (
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Descriptor names an open file, or the working folder for AT_FDCWD. Pipes and sockets have no name.
func (p *Process) Descriptor(number int) string {
	link := fmt.Sprint("fd/", number)
	if number == unix.AT_FDCWD {
		link = "cwd"
	}
	if name := p.link(link); filepath.IsAbs(name) {
		return name
	}
	return ""
}

// OpenFiles lists the names of the open files.
func (p *Process) OpenFiles() (names []string) {
	for _, number := range p.numbered("fd") {
		if name := p.Descriptor(number); name != "" {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
