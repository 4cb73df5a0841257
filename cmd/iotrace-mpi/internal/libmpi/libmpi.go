// Package libmpi calls the site's MPI library, which it loads at run time.
package libmpi

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ebitengine/purego"
)

// A World is MPI_COMM_WORLD. Only the goroutine that called Init may use it.
type World struct {
	rank, size int32
	// A handle is a pointer or an int, and one register holds either.
	comm, bytes uintptr

	init               func(argc, argv uintptr) int32
	finalize           func() int32
	commRank, commSize func(comm uintptr, result *int32) int32
	send               func(data []byte, count int32, datatype uintptr, to, tag int32, comm uintptr) int32
	receive            func(data []byte, count int32, datatype uintptr, from, tag int32, comm uintptr,
		status *status) int32
}

// status is larger than the MPI_Status of any library.
type status [8]uint64

// Init loads the library at path, or the launcher's if path is empty, and starts MPI.
func Init(path string) (*World, error) {
	library, path, err := load(path)
	if err != nil {
		return nil, err
	}
	w := new(World)
	if err := w.bind(library, path); err != nil {
		return nil, fmt.Errorf("%q is not an MPI library that iotrace-mpi knows (%w); %s", path, err, remedy)
	}
	runtime.LockOSThread()
	if err := check("MPI_Init", w.init(0, 0)); err != nil {
		return nil, err
	}
	err = errors.Join(check("MPI_Comm_rank", w.commRank(w.comm, &w.rank)),
		check("MPI_Comm_size", w.commSize(w.comm, &w.size)))
	if err == nil && w.size == 1 && launchedWithOthers() {
		// Each process would save its own node's parts as the whole job.
		err = fmt.Errorf("%q does not belong to this launcher, as it sees only one rank; %s", path, remedy)
	}
	if err != nil {
		return nil, errors.Join(err, w.Finalize())
	}
	return w, nil
}

func (w *World) bind(library uintptr, path string) error {
	functions := map[string]any{
		"MPI_Init": &w.init, "MPI_Finalize": &w.finalize, "MPI_Comm_rank": &w.commRank,
		"MPI_Comm_size": &w.commSize, "MPI_Send": &w.send, "MPI_Recv": &w.receive,
	}
	for name, function := range functions {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return errors.New("it lacks MPI's functions")
		}
		purego.RegisterFunc(function, address)
	}
	// The standard ABI comes first: its library may depend on Open MPI's own.
	if isStandardABI(library, path) {
		w.comm, w.bytes = 0x101, 0x247
		return nil
	}
	var err error
	if w.comm, err = purego.Dlsym(library, "ompi_mpi_comm_world"); err == nil {
		w.bytes, err = purego.Dlsym(library, "ompi_mpi_byte")
		return err
	}
	// MPICH's ABI has MPI_DUP_FN stand for this function.
	if _, err := purego.Dlsym(library, "MPIR_Dup_fn"); err != nil {
		return errors.New("it has neither Open MPI's, MPICH's nor the standard ABI")
	}
	w.comm, w.bytes = 0x44000000, 0x4c00010d
	return nil
}

func isStandardABI(library uintptr, path string) bool {
	address, err := purego.Dlsym(library, "MPI_Abi_get_version")
	if err != nil {
		return strings.HasPrefix(filepath.Base(path), "libmpi_abi")
	}
	var (
		abiVersion   func(major, minor *int32) int32
		major, minor int32
	)
	purego.RegisterFunc(&abiVersion, address)
	return abiVersion(&major, &minor) == 0 && major > 0
}

func check(function string, code int32) error {
	if code != 0 {
		return fmt.Errorf("%s failed with code %d; check that other MPI programs run with this launcher", function,
			code)
	}
	return nil
}

// Rank returns the number of this process.
func (w *World) Rank() int { return int(w.rank) }

// Size returns the number of processes.
func (w *World) Size() int { return int(w.size) }

// Send sends less than 2 GiB.
func (w *World) Send(to int, data []byte) error {
	return check("MPI_Send", w.send(data, int32(len(data)), w.bytes, int32(to), 0, w.comm))
}

// Receive fills data with the next message from a rank.
func (w *World) Receive(from int, data []byte) error {
	return check("MPI_Recv", w.receive(data, int32(len(data)), w.bytes, int32(from), 0, w.comm, new(status)))
}

// Finalize ends MPI, and waits for the other ranks to do so.
func (w *World) Finalize() error { return check("MPI_Finalize", w.finalize()) }

// Exit ends the process as a C program would. MPICH 5 takes leave of its launcher
// in an atexit handler, which os.Exit skips, and the launcher then kills the job.
func Exit(status int) {
	var exit func(status int32)
	purego.RegisterLibFunc(&exit, purego.RTLD_DEFAULT, "exit")
	exit(int32(status))
}
