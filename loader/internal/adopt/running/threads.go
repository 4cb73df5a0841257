package running

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Threads lists the threads' ids, the first thread's first.
func (p *Process) Threads() []int {
	others := slices.DeleteFunc(p.numbered("task"), func(tid int) bool { return tid == p.PID })
	slices.Sort(others)
	return slices.Insert(others, 0, p.PID)
}

// A Wait is where a thread sleeps.
type Wait struct {
	// Syscall is negative outside a system call, as in a page fault.
	Syscall int
	Args    [6]uint64
	SP, PC  uint64
}

func (p *Process) syscallFields(tid int) []string {
	text, _ := os.ReadFile(p.path(fmt.Sprintf("task/%d/syscall", tid))) // It takes the right to ptrace.
	return strings.Fields(string(text))
}

// Runs is true for a thread that is on a core or wants one.
func (p *Process) Runs(tid int) bool { return slices.Equal(p.syscallFields(tid), []string{"running"}) }

// Waiting is false for a thread that runs, has ended or cannot be inspected.
func (p *Process) Waiting(tid int) (wait Wait, waits bool) {
	fields := p.syscallFields(tid)
	if len(fields) < 3 {
		return wait, false
	}
	wait.Syscall, _ = strconv.Atoi(fields[0])
	var numbers []uint64
	for _, field := range fields[1:] {
		number, _ := strconv.ParseUint(field, 0, 64)
		numbers = append(numbers, number)
	}
	last := len(numbers) - 1
	copy(wait.Args[:], numbers[:last-1])
	wait.SP, wait.PC = numbers[last-1], numbers[last]
	return wait, true
}
