package profile

// A Function is a traced function or system call.
type Function struct {
	Name string
	// Family is the operation that this spelling counts as: H5Dwrite for
	// H5Dwrite_multi, H5Fclose for a file's last H5Idec_ref, MPI_File_write_at
	// for MPI_File_write_at_c. One Name can stand in several families.
	Family     string
	Layer      string
	Op         string
	Collective bool
}

// Two families hold work that is no call. It has no caller, and is in LayerPOSIX.
const (
	// FamilyRequest holds the requests of io_uring and Linux AIO. Their time is their latency, and they can overlap.
	FamilyRequest = "asynchronous request"
	// FamilyPageFault holds the page faults of mapped files. Only major ones have a time.
	FamilyPageFault = "page fault"
)

// IsCall is false for requests and page faults. Their self time is what they added to their thread's time in I/O.
func (f Function) IsCall() bool { return f.Family != FamilyRequest && f.Family != FamilyPageFault }

// The values of Function.Layer.
const (
	LayerHDF5   = "hdf5"
	LayerNetCDF = "netcdf"
	LayerADIOS2 = "adios2"
	LayerMPIIO  = "mpiio"
	LayerPOSIX  = "posix"
	LayerStdio  = "stdio"
	LayerMPI    = "mpi"
	// LayerRegion holds the program's own functions that were made contexts.
	LayerRegion = "region"
)

// IOLayers lists the layers that do I/O, from the top of the stack down.
var IOLayers = [...]string{LayerADIOS2, LayerNetCDF, LayerHDF5, LayerMPIIO, LayerStdio, LayerPOSIX}

// The values of Function.Op.
const (
	OpCreate   = "create"
	OpOpen     = "open"
	OpClose    = "close"
	OpRead     = "read"
	OpWrite    = "write"
	OpSync     = "sync"
	OpTruncate = "truncate"
	OpSeek     = "seek"
	OpStat     = "stat"
	OpDelete   = "delete"
	OpLock     = "lock"
	OpMap      = "map"
	OpWait     = "wait"
	OpOther    = "other"

	OpInit       = "init"
	OpFinalize   = "finalize"
	OpSend       = "send"
	OpReceive    = "receive"
	OpCollective = "collective"
	OpOneSided   = "one-sided"
	OpPoll       = "poll"
	OpQuery      = "query"
)
