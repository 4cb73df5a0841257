package darshan

import (
	"strings"

	"iotrace/aggregate/profile"
)

// A role says which of a record's timers a call adds to.
type role int

const (
	untimed role = iota
	opening
	closing
	reading
	writing
	// Darshan counts the time of a sync as write time.
	syncing
	metadata
)

// A booking says where a function's calls count. Its module is nil for none.
type booking struct {
	module  *module
	role    role
	counter counter
}

// byFamily holds the calls that Darshan knows, other than POSIX and MPI-IO transfers.
var byFamily = map[string]booking{
	"open": {posix, opening, uncounted}, "creat": {posix, opening, uncounted},
	"openat": {posix, opening, uncounted}, "openat2": {posix, opening, uncounted},
	"close": {posix, closing, uncounted}, "lseek": {posix, metadata, seeks}, "mmap": {posix, untimed, mmaps},
	"stat": {posix, metadata, stats}, "lstat": {posix, metadata, stats}, "fstat": {posix, metadata, stats},
	"newfstatat": {posix, metadata, stats}, "statx": {posix, metadata, stats},
	"fsync": {posix, syncing, syncs}, "fdatasync": {posix, syncing, dataSyncs},
	"rename": {posix, metadata, uncounted}, "renameat": {posix, metadata, uncounted},
	"renameat2": {posix, metadata, uncounted},

	"MPI_File_open": {mpiio, opening, uncounted}, "MPI_File_close": {mpiio, closing, uncounted},
	"MPI_File_sync": {mpiio, syncing, syncs}, "MPI_File_set_view": {mpiio, metadata, views},

	"H5Fcreate": {h5f, opening, uncounted}, "H5Fopen": {h5f, opening, uncounted},
	"H5Fclose": {h5f, closing, uncounted}, "H5Fflush": {h5f, metadata, syncs},

	"H5Dcreate": {h5d, opening, uncounted}, "H5Dopen": {h5d, opening, uncounted}, "H5Oopen": {h5d, opening, uncounted},
	"H5Dclose": {h5d, closing, uncounted}, "H5Dflush": {h5d, metadata, syncs},
	"H5Dread": {h5d, reading, uncounted}, "H5Dwrite": {h5d, writing, uncounted},
}

func bookingOf(function *profile.Function) booking {
	direction := map[string]role{profile.OpRead: reading, profile.OpWrite: writing}[function.Op]
	switch {
	case function.Layer == profile.LayerRegion:
		return booking{}
	case function.Layer == profile.LayerPOSIX && direction != untimed:
		return booking{posix, direction, uncounted}
	case function.Layer == profile.LayerMPIIO && direction != untimed:
		return booking{mpiio, direction, mpiioCounter(function, direction)}
	}
	return byFamily[function.Family]
}

// mpiioCounter leaves independent transfers uncounted, as they are the rest.
func mpiioCounter(function *profile.Function, direction role) counter {
	var read, write counter
	switch {
	case strings.HasPrefix(function.Family, "MPI_File_i"):
		read, write = nonblockingReads, nonblockingWrites
	case strings.HasSuffix(function.Family, "_begin"):
		read, write = splitReads, splitWrites
	case function.Collective:
		read, write = collectiveReads, collectiveWrites
	}
	if direction == reading {
		return read
	}
	return write
}

// bookingsOf books each path of a part. A call that only carries out its caller,
// as one MPI-IO write may do for another, is not counted again.
func bookingsOf(part *profile.Part) []booking {
	bookings := make([]booking, len(part.Paths))
	for i, path := range part.Paths {
		bookings[i] = bookingOf(&part.Functions[path.Function])
		for outer := path.Parent; outer != profile.NoPath; outer = part.Paths[outer].Parent {
			if bookings[outer].module == bookings[i].module && bookings[outer].role == bookings[i].role {
				bookings[i] = booking{}
			}
		}
	}
	return bookings
}
