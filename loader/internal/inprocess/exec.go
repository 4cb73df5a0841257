package inprocess

import (
	"bytes"
	"debug/elf"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
	"iotrace/internal/linux"
	"iotrace/loader/internal/container"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// An exec is a program that a traced process was about to run.
type exec struct {
	// parent is the key of that process, or 0 if it is an iotrace.
	parent, time uint64
	program      string
	// warning is what to say if the program is never heard of, or empty if that is in order.
	warning string
}

const (
	useBPF       = " Use --engine bpf, which needs privilege or the node service."
	notTraced    = "The calls of %s, and of any program started from there, are missing, "
	neverStarted = notTraced + "as the library was not loaded or could not reach iotrace." + useBPF
)

// A verdict says whether a program can load the library.
type verdict struct {
	loads bool
	// first is a library that must be loaded before all others.
	first   string
	warning string
	// isStandIn is true for iotrace's own script that has a launcher's name.
	isStandIn bool
}

func refusal(reason string) verdict {
	return verdict{warning: notTraced + "as " + reason + "." + useBPF}
}

// answerExec gives the library only to a program that will load it, as nothing else would remove it from the
// environment.
func (e *Engine) answerExec(c *conversation, request *native.Request, peer *unix.Ucred, program *os.File) {
	preloaded := c.hearText(request.Size)
	if c.err != nil || program == nil {
		return
	}
	pid := int(peer.Pid)
	name, _ := os.Readlink(linux.PathOf(program)) // Without its name it is "a process".
	verdict := refusal("it could not be read")
	if program, err := container.Readable(program); err == nil {
		defer program.Close()
		verdict = e.judge(linux.PathOf(program), request.Count, preloaded, peer, 0)
	}
	e.mutex.Lock()
	e.warnings.Add(e.execs[pid].warning, e.execs[pid].program)
	e.execs[pid] = exec{parent: request.Process, time: request.Time, program: name, warning: verdict.warning}
	if verdict.isStandIn {
		e.noteLaunch(request, pid, filepath.Base(name))
	}
	e.mutex.Unlock()
	if !verdict.loads {
		c.tell(records.Encode(&native.Preload{}), nil)
		return
	}
	// A debugger reads the name too, and would take "self" for itself. The second slash keeps the name apart from one
	// that the program may later give to dlopen.
	folder := "/proc/self/fd//"
	if int(request.Pid) == pid && isDebugged(pid) {
		folder = fmt.Sprintf("/proc/%d/fd//", pid)
	}
	entry := "LD_PRELOAD=" + strings.TrimSpace(verdict.first+" "+preloaded+" "+folder)
	c.tell(slices.Concat(records.Encode(&native.Preload{Size: uint64(len(entry))}), []byte(entry)), e.library.readOnly)
}

// noteLaunch records a launcher that runs untraced, so that its script is not taken for a job without MPI. It needs the
// mutex.
func (e *Engine) noteLaunch(request *native.Request, pid int, launcher string) {
	note := records.ExecNote{Head: records.ProcessNote{
		Kind: records.NoteExec, Pid: int32(pid), Process: newKey(), Parent: request.Process, Time: request.Time,
	}}
	copy(note.Program[:len(note.Program)-1], launcher)
	e.addNote(records.Encode(&note))
	note.Head.Kind = records.NoteExit
	e.addNote(records.Encode(&note.Head))
}

func isDebugged(pid int) bool { return linux.Status(pid).Number("TracerPid") != 0 }

// judge follows a script to its interpreter, as the kernel does.
func (e *Engine) judge(path string, facts uint64, preloaded string, peer *unix.Ucred, depth int) verdict {
	const mostInterpreters, firstLineBytes = 4, 256
	switch {
	case facts&native.ExecToList != 0:
		return verdict{}
	case facts&native.ExecWithoutProc != 0:
		return refusal("/proc is not mounted there")
	}
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || depth > mostInterpreters {
		return refusal("it could not be read")
	}
	file, err := e.open(path)
	if err != nil {
		return refusal("it could not be read")
	}
	defer file.Close()
	head := make([]byte, firstLineBytes)
	size, _ := file.ReadAt(head, 0) // A short file ends early.
	line, _, _ := strings.Cut(string(head[:size]), "\n")
	if words := strings.Fields(strings.TrimPrefix(line, "#!")); strings.HasPrefix(line, "#!") && len(words) > 0 {
		from := map[bool]string{true: "root", false: "cwd"}[filepath.IsAbs(words[0])]
		inside := fmt.Sprintf("/proc/%d/%s/%s", peer.Pid, from, words[0])
		// A link to an absolute name is followed from the tracer's root, and a process that changed its user is closed.
		if _, err := os.Stat(inside); err != nil {
			inside = words[0]
		}
		return e.judge(inside, facts, preloaded, peer, depth+1)
	}
	_, noCapabilities := unix.Fgetxattr(int(file.Fd()), "security.capability", nil)
	if facts&native.ExecWithTwoIds != 0 || stat.Mode&unix.S_ISUID != 0 && stat.Uid != peer.Uid ||
		stat.Mode&unix.S_ISGID != 0 && stat.Gid != peer.Gid || noCapabilities == nil && peer.Uid != 0 {
		return refusal("a setuid or otherwise privileged program loads no library for its user")
	}
	if depth > 0 && isIotrace(file) {
		return verdict{isStandIn: true} // It gives the library to the programs that it starts.
	}
	return judgeELF(file, facts, preloaded)
}

func isIotrace(file *os.File) bool {
	own, _ := os.Stat("/proc/self/exe")
	info, _ := file.Stat()
	return os.SameFile(own, info) // False where either is missing.
}

func judgeELF(file *os.File, facts uint64, preloaded string) verdict {
	program, err := elf.NewFile(file)
	own, _ := native.Parsed()
	if err != nil || program.Machine != own.Machine || program.Class != own.Class {
		return refusal("it is built for another architecture or for 32 bits")
	}
	at := slices.IndexFunc(program.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
	if at < 0 {
		if sonames, _ := program.DynString(elf.DT_SONAME); len(sonames) > 0 &&
			strings.HasPrefix(sonames[0], "ld-linux") {
			// The dynamic loader itself, which need not be asked to run anything.
			return verdict{loads: facts&native.ExecWithListOption == 0}
		}
		return refusal("a statically linked program loads no library")
	}
	loader := make([]byte, min(program.Progs[at].Filesz, unix.PathMax))
	if _, _ = program.Progs[at].ReadAt(loader, 0); bytes.Contains(loader, []byte("ld-musl")) && preloaded != "" {
		return refusal("musl takes only the program's own LD_PRELOAD")
	}
	found := verdict{loads: true, warning: neverStarted}
	needed, _ := program.ImportedLibraries() // One that cannot be read is left to the dynamic loader.
	if len(needed) > 0 && preloaded == "" && strings.Contains(needed[0], "asan") {
		found.first = needed[0] // AddressSanitizer refuses to start unless it is the first library.
	}
	return found
}

func dial(address string, request native.Request, file *os.File) (*conversation, error) {
	connection, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
	if err != nil {
		return nil, err
	}
	peer, err := linux.Peer(connection)
	c := &conversation{connection, err}
	if err == nil && int(peer.Uid) != os.Geteuid() {
		c.err = fmt.Errorf("%s belongs to another user", address)
	}
	request.Time = engine.Now()
	c.tell(records.Encode(&request), file)
	return c, nil
}

// Preload does for an iotrace that starts a program what the library does for a traced process.
func Preload(address, path string, env []string) ([]string, *os.File, error) {
	program, _, err := linux.OpenRegular(path)
	if err != nil {
		program, err = os.OpenFile(path, unix.O_PATH, 0)
	}
	if err != nil {
		return env, nil, nil // Starting it will say why.
	}
	defer program.Close()
	request, preloaded := native.Request{Kind: native.RequestExec}, ""
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "LD_PRELOAD="); ok {
			preloaded, request.Size = value, uint64(len(value))
		} else if strings.HasPrefix(entry, "LD_TRACE_LOADED_OBJECTS=") {
			request.Count = native.ExecToList
		}
	}
	c, err := dial(address, request, program)
	if err != nil {
		return env, nil, fmt.Errorf("reach the node's tracer: %w", err)
	}
	defer c.Close()
	c.tell([]byte(preloaded), nil)
	var answer native.Preload
	library := c.hear(records.Encode(&answer))
	entry := c.hearText(answer.Size)
	if c.err == nil && library != nil {
		_, c.err = unix.FcntlInt(library.Fd(), unix.F_SETFD, 0)
	}
	if c.err != nil {
		_ = library.Close() // There may be none.
		return env, nil, fmt.Errorf("ask the node's tracer for its library: %w", c.err)
	}
	if library == nil {
		return env, nil, nil
	}
	return append(slices.Clip(env), "IOTRACE_PRELOADED=", fmt.Sprint(entry, library.Fd())), library, nil
}

// ReportKill tells the tracer which signal killed a program that this process started.
func ReportKill(address string, pid int, signal unix.Signal) {
	request := native.Request{Kind: native.RequestKilled, Pid: int32(pid), Count: uint64(signal)}
	if c, err := dial(address, request, nil); err == nil {
		defer c.Close()
		c.hear(make([]byte, 1))
	}
}
