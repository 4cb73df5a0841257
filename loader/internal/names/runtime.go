package names

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Each pattern is tried only on names that hold its clue, as a job can have a million names.
var runtimeFiles = []struct {
	clue    string
	pattern func() *regexp.Regexp
}{
	{"/proc", lazily(`^/proc(/|$)`)},
	{"/sys", lazily(`^/sys(/|$)`)},
	{"/dev", lazily(`^/dev(/shm/?)?$|` +
		`^/dev/(null|zero|u?random|tty\w*|pt[sm].*|std\w+|fd/.*|infiniband.*|dri.*)$`)},
	{"/dev/shm/", lazily(`^/dev/shm/(vader_segment|sm_segment|open_mpi\.|` +
		`osc_|mpich_|Intel_MPI_|psm[23]?_|ucx_|sem\.)`)},
	{"/memfd:", lazily(`^/memfd:`)},
	{"/ompi.", lazily(`/ompi\.[^/]+\.\d+(/|$)|/ompi\.\d+(/|$)`)},
	{"/pr", lazily(`/(prted?|prterun|prun)\.([^/]+\.)?\d+(/|$)`)},
	{"pmix", lazily(`/(\.pmix|pmix[._][^/]*\d)(/|$)|/lib/pmix(/|$)|/pmix-gds-shmem|/spmix_appdir_`)},
	{"openmpi", lazily(`/(\.|etc/|share/)openmpi(/|$)|/openmpi\d*(/mca_[^/]*)?$`)},
	{"mpich_shar_", lazily(`/mpich_shar_tmp`)},
	{"romio-hints", lazily(`^/etc/romio-hints$`)},
	// The settings that the C library, netCDF and the libraries beneath it look for.
	{"/etc/", lazily(`^/etc/(gnutls/|gcrypt/|gss/|ssl/openssl|ld\.so\.|` +
		`(localtime|locale\.alias|nsswitch\.conf)$)`)},
	{"/usr/", lazily(`^/usr/(share/(zoneinfo|locale)|lib(64)?/locale|lib[^.]*/gconv|lib/ssl)/`)},
	{"rc", lazily(`/\.(nc|dap|dods)rc$`)},
	{"/.aws/", lazily(`/\.aws/(config|credentials)$`)},
	// ompio's test of file locks, and both libraries' shared file pointers.
	{".lock", lazily(`\.locktest\.\d+$|-\d+-\d+\.lock(edfile)?$`)},
	{"_cid-", lazily(`_cid-[\d-]+\.sm$`)},
	{".shfp.", lazily(`/\.[^/]+\.shfp\.[\d.]+$`)},
}

// lazily keeps a pattern out of the start of iotrace, which every rank may wait for.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// IsRuntimeFile is true for the kernel's, the MPI runtime's and the system libraries' own files.
func IsRuntimeFile(name string) bool {
	for _, kind := range runtimeFiles {
		if strings.Contains(name, kind.clue) && kind.pattern().MatchString(name) {
			return true
		}
	}
	return false
}

// IsOmpioFile is true for those of the runtime's files that Open MPI's ompio makes when it opens a file.
func IsOmpioFile(name string) bool {
	return strings.Contains(name, ".locktest.") || strings.Contains(name, "_cid-")
}

// MapsNoData is true where mapping a file is no I/O of the program's: system tables, code and shared memory.
func MapsNoData(name string) bool {
	isBelow := func(folder string) bool { return strings.HasPrefix(name, folder) }
	return slices.ContainsFunc([]string{"/usr/", "/etc/", "/lib", "/var/lib/", "/var/cache/", "/run/", "/dev/"},
		isBelow) ||
		strings.Contains(name, "/locale/") || strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
}
