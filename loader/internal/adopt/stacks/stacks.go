// Package stacks tells which library calls a thread is in, without stopping it. It reads x86-64 stacks only.
package stacks

import (
	"math"
	"runtime"
	"sync"
	"time"

	"iotrace/loader/internal/adopt/running"
	"iotrace/symbols/catalog"
)

// A Reader keeps the tables of the libraries that it has met. It is safe for concurrent use.
type Reader struct {
	functions []catalog.Function
	bySymbol  map[string]int
	mutex     sync.Mutex
	libraries map[libraryKey]*library
}

// NewReader returns a reader that looks for the given functions.
func NewReader(functions []catalog.Function) *Reader {
	return &Reader{functions: functions, bySymbol: catalog.BySymbol(functions), libraries: map[libraryKey]*library{}}
}

// A Call is a function that has not returned.
type Call struct {
	Function *catalog.Function
	// Frame is the stack pointer before the call, and Return the address that lies just below.
	Frame, Return uint64
	// Values are those that the call and the code inside it are working with.
	Values []uint64
}

// A Stack holds the calls, outermost first, whose frames lie below Reached.
type Stack struct {
	Calls   []Call
	Reached uint64
}

const wholeStack = math.MaxUint64

// A View reads the stacks of one process.
type View struct {
	reader   *Reader
	process  *running.Process
	mappings []running.Mapping
}

// View reads the process's mappings as they are now.
func (r *Reader) View(process *running.Process) *View { return &View{r, process, process.Mappings()} }

// Stack reads a thread's stack, whether it sleeps or spins. Reached is 0 if that could not be done.
func (v *View) Stack(tid int) (stack Stack) {
	const topBytes, patience, tries = 8 << 10, 50 * time.Millisecond, 6
	finished := runtime.GOARCH != "amd64"
	try := func(start registers, top []byte) bool {
		found, ended := (&unwinder{v, top, start[stackPointer]}).unwind(start)
		if finished = ended; finished || found.Reached > stack.Reached {
			stack = found
		}
		return finished
	}
	for i := 0; i < tries && !finished; i++ {
		if wait, waits := v.process.Waiting(tid); waits {
			top := make([]byte, topBytes)
			top = top[:v.process.Read(wait.SP, top)]
			// The copy is torn if the thread has moved. One that polls may even be back at the same place.
			if again, _ := v.process.Waiting(tid); again == wait {
				try(registers{stackPointer: wait.SP, programCounter: wait.PC}, top)
			}
		} else if v.process.Runs(tid) {
			sample(tid, patience, try)
		}
	}
	return stack
}

// Holds is true if a call's return address is still in its place.
func (v *View) Holds(call Call) bool { return v.process.Word(call.Frame-wordSize) == call.Return }
