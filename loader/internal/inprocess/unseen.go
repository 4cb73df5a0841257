package inprocess

import (
	"golang.org/x/sys/unix"

	"iotrace/symbols"
)

// transfersOf says how many reads and writes the kernel counts for a system call, in a thread's /proc/PID/io.
var transfersOf = map[int]uint8{
	unix.SYS_READ: 1, unix.SYS_PREAD64: 1, unix.SYS_READV: 1, unix.SYS_PREADV: 1, unix.SYS_PREADV2: 1,
	unix.SYS_WRITE: 1, unix.SYS_PWRITE64: 1, unix.SYS_WRITEV: 1, unix.SYS_PWRITEV: 1, unix.SYS_PWRITEV2: 1,
	unix.SYS_SENDFILE: 2, unix.SYS_COPY_FILE_RANGE: 2,
}

// explainUnseen warns of the reads and writes that a process made past the hooks. A few can be the kernel's own, as
// for an automount, so those count only if one of the process's files can make such calls. It needs the mutex.
func (e *Engine) explainUnseen(p *process) {
	const beyondDoubt = 100
	unseen, isExplained := p.segment.header.UnseenTransfers, false
	if unseen == 0 || !areCounts(unseen) || p.segment.header.Troubles != 0 {
		return
	}
	for _, plan := range p.files {
		if plan.makesOwnSyscalls == nil {
			plan.makesOwnSyscalls = new(e.makesOwnSyscalls(plan))
		}
		if *plan.makesOwnSyscalls {
			e.warnings.AddForFile(plan.name, symbols.OwnSyscallsWarning)
		}
		isExplained = isExplained || *plan.makesOwnSyscalls || plan.IsGo
	}
	if !isExplained && unseen >= beyondDoubt {
		e.warnings.Add("%s read or wrote without the C library, and those calls are missing."+useBPF, p.program)
	}
}

// makesOwnSyscalls reads all of a file's code, which would take too long for every library at the start.
func (e *Engine) makesOwnSyscalls(plan *plan) bool {
	if plan.PatchesSyscalls || plan.IsGo {
		return false
	}
	file, err := e.open(plan.name)
	if err != nil {
		return false
	}
	defer file.Close()
	return symbols.MakesOwnSyscalls(file, e.plans.request.Transfers)
}
