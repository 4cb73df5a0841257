package running

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
	"iotrace/loader/internal/container"
)

// A Mapping is a range of a process's memory.
type Mapping struct {
	Start, End, Offset uint64
	// Name is a path as the process sees it, a word such as [heap], or empty.
	Name                 string
	Inode                uint64
	Executable, Writable bool
}

// Mappings lists the process's memory by address.
func (p *Process) Mappings() (list []Mapping) {
	maps, _ := p.proc.ProcMaps() // A process that has ended has none.
	for _, m := range maps {
		list = append(list, Mapping{
			Start: uint64(m.StartAddr), End: uint64(m.EndAddr), Offset: uint64(m.Offset),
			Name: p.ownName(m.Pathname), Inode: m.Inode, Executable: m.Perms.Execute, Writable: m.Perms.Write,
		})
	}
	return list
}

// MappingAt returns the one that holds an address, or an empty one.
func MappingAt(mappings []Mapping, address uint64) Mapping {
	for _, m := range mappings {
		if m.Start <= address && address < m.End {
			return m
		}
	}
	return Mapping{}
}

// Code lists the mappings that run code from a file.
func (p *Process) Code() []Mapping {
	return slices.DeleteFunc(p.Mappings(), func(m Mapping) bool { return !m.IsCode() })
}

// IsCode is true if the mapping runs code from a file.
func (m Mapping) IsCode() bool {
	return m.Executable && m.Inode != 0 && strings.HasPrefix(m.Name, "/") &&
		(!strings.HasPrefix(m.Name, "/dev/") || strings.HasPrefix(m.Name, "/dev/shm/"))
}

// StillMaps is false once the process has ended, run another program or unloaded the file.
func (p *Process) StillMaps(mapping Mapping) bool { return slices.Contains(p.Mappings(), mapping) }

var errReplaced = errors.New("it was replaced, and only root can reach the old one")

// OpenMapped opens the very file that is mapped, even in a container or if it has been replaced on disk.
func (p *Process) OpenMapped(mapping Mapping) (handle *os.File, stat *syscall.Stat_t, err error) {
	// The first way needs CAP_SYS_ADMIN.
	direct := fmt.Sprintf("map_files/%x-%x", mapping.Start, mapping.End)
	for _, name := range []string{direct, "exe", "root" + mapping.Name} {
		p.asUser(func() {
			// Opening the wrong file could take a trip to a server. A container may withhold the status, though.
			var status unix.Stat_t
			if name != direct && unix.Stat(p.path(name), &status) == nil && status.Ino != mapping.Inode {
				err = errReplaced
			} else {
				handle, stat, err = container.Open(p.path("."), p.path(name))
			}
		})
		if err == nil && name != direct && stat.Ino != mapping.Inode {
			handle, err = nil, errors.Join(errReplaced, handle.Close())
		} else if err == nil || name == direct && errors.Is(err, linux.ErrNotRegular) {
			break
		}
	}
	return handle, stat, err
}

// Program names the file that the process runs.
func (p *Process) Program() string { return p.link("exe") }

// OpenProgram opens the file that the process runs.
func (p *Process) OpenProgram() (handle *os.File, stat *syscall.Stat_t, err error) {
	p.asUser(func() { handle, stat, err = container.Open(p.path("."), p.path("exe")) })
	return handle, stat, err
}

// IsBeingLoaded is true if the dynamic loader has not finished with a file, so that none of its code has run.
// The loader's last step is to make the file's relocated data read-only.
func (p *Process) IsBeingLoaded(handle *os.File) bool {
	file, err := elf.NewFile(handle)
	info, statErr := handle.Stat()
	if err != nil || statErr != nil {
		return false
	}
	page := uint64(os.Getpagesize())
	at := slices.IndexFunc(file.Progs, func(segment *elf.Prog) bool {
		return segment.Type == elf.PT_GNU_RELRO && segment.Vaddr/page < (segment.Vaddr+segment.Memsz)/page
	})
	// A static program's own start-up code may never take that step.
	if libraries, _ := file.ImportedLibraries(); at < 0 || len(libraries) == 0 {
		return false
	}
	return slices.ContainsFunc(p.Mappings(), func(m Mapping) bool {
		return m.Writable && m.Inode == info.Sys().(*syscall.Stat_t).Ino && m.Offset == file.Progs[at].Off/page*page
	})
}
