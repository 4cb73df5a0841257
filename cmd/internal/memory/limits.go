package memory

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

const mebibyte = 1 << 20

// A limit is one bound on this process's memory, as it stands at one moment. Its name and size travel as JSON.
type limit struct {
	Name string
	Size int64
	// room is what can still be taken before only the reserve is left.
	room int64
	// isShared is true if other processes take from the same room.
	isShared bool
	// folder is set for a cgroup.
	folder string
}

func (l limit) String() string { return fmt.Sprintf("%s (%d MiB)", l.Name, l.Size/mebibyte) }

// shared returns a limit that the job is under too. The reserve is what the job can take while iotrace gives way.
func shared(name, folder string, size, used int64) limit {
	reserve := min(max(size/256, 16*mebibyte), 256*mebibyte)
	return limit{name, size, size - used - reserve, true, folder}
}

// tightest returns the limit with least room.
func tightest(limits []limit) limit {
	byRoom := func(a, b limit) int { return cmp.Compare(a.room, b.room) }
	return slices.MinFunc(append(limits, limit{room: math.MaxInt64}), byRoom)
}

// allLimits is given the size of the tracer's BPF maps.
func allLimits(inKernel int64) []limit {
	limits := cgroupLimits(inKernel)
	if node := linux.ReadFields("/proc/meminfo"); node.Number("MemAvailable") > 0 {
		total, free := node.Number("MemTotal")<<10, (node.Number("MemAvailable")+node.Number("SwapFree"))<<10
		limits = append(limits, shared("the node's memory", "", total, total-free))
	}
	if space := new(unix.Rlimit); unix.Getrlimit(unix.RLIMIT_AS, space) == nil && space.Cur < math.MaxInt64 {
		// Go reserves its heap in steps of 64 MiB, and one array can be a good part of the heap.
		status := linux.ReadFields("/proc/self/status")
		reserve := 72*mebibyte + status.Number("RssAnon")<<10/4
		size, used := int64(space.Cur), status.Number("VmSize")<<10
		limits = append(limits, limit{Name: "ulimit -v", Size: size, room: size - used - reserve})
	}
	return limits
}

func cgroupLimits(inKernel int64) (limits []limit) {
	for _, folder := range cgroups() {
		if l, ok := cgroupLimit(folder, inKernel); ok {
			limits = append(limits, l)
		}
	}
	return limits
}

// usage is all that a cgroup is charged for. Each version has only one of the two files.
func usage(folder string) int64 {
	first, _ := readNumber(folder + "/memory.usage_in_bytes")
	second, _ := readNumber(folder + "/memory.current")
	return first + second
}

// residentBytes is the private memory of a process, given by its name in /proc.
func residentBytes(process string) int64 {
	return linux.ReadFields("/proc/"+process+"/status").Number("RssAnon") << 10
}

// cgroupLimit leaves out of the usage what the kernel takes back before it kills anything: its caches.
func cgroupLimit(folder string, inKernel int64) (limit, bool) {
	const name, unlimited = "the cgroup's memory limit", 1 << 60
	if size, ok := readNumber(folder + "/memory.max"); ok {
		stat := linux.ReadFields(folder + "/memory.stat")
		caches := stat.Number("active_file") + stat.Number("inactive_file") + stat.Number("slab_reclaimable")
		return shared(name, folder, size, usage(folder)-caches), len(stat) > 0
	}
	size, ok := readNumber(folder + "/memory.limit_in_bytes")
	if !ok || size > unlimited {
		return limit{}, false
	}
	// Version 1 does not say how much of the kernel's memory is a cache of inodes, so only the maps are counted.
	stat := linux.ReadFields(folder + "/memory.stat")
	kernel, _ := readNumber(folder + "/memory.kmem.usage_in_bytes")
	return shared(name, folder, size, stat.Number("total_rss")+stat.Number("total_shmem")+min(kernel, inKernel)), true
}

var mounts = sync.OnceValue(func() []*procfs.MountInfo {
	all, _ := procfs.GetMounts() // Without them, no cgroup's limit is seen.
	return slices.DeleteFunc(all, func(mount *procfs.MountInfo) bool {
		_, hasMemory := mount.SuperOptions["memory"]
		return mount.FSType != "cgroup2" && (mount.FSType != "cgroup" || !hasMemory)
	})
})

// cgroups lists the folders of this process's memory cgroup and of those above it. Slurm sets its limits further up.
func cgroups() (folders []string) {
	self, _ := procfs.Self() // A failure shows in the next line.
	groups, _ := self.Cgroups()
	at := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, "memory") })
	kind := "cgroup"
	if at < 0 {
		at, kind = slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 }), "cgroup2"
	}
	if at < 0 {
		return nil
	}
	for _, mount := range mounts() {
		below, err := filepath.Rel(mount.Root, groups[at].Path)
		if err != nil || mount.FSType != kind || !filepath.IsLocal(below) {
			continue
		}
		for ; below != "."; below = filepath.Dir(below) {
			folders = append(folders, filepath.Join(mount.MountPoint, below))
		}
		return append(folders, mount.MountPoint)
	}
	return nil
}

// readNumber fails for a file that is missing or says "max".
func readNumber(path string) (int64, bool) {
	text, _ := os.ReadFile(path)
	number, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return number, err == nil
}
