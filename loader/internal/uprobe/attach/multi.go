package attach

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// multiRequest is BPF_LINK_CREATE's argument. Unlike cilium/ebpf's links, the result is a plain descriptor.
type multiRequest struct {
	program, _, attachType, _ uint32
	path                      *byte
	offsets                   *uint64
	_                         uint64
	cookies                   *uint64
	count, _, pid, _          uint32
}

func createLink[T any](request *T) (int, error) {
	link, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_LINK_CREATE, uintptr(unsafe.Pointer(request)),
		unsafe.Sizeof(*request))
	if errno != 0 {
		return 0, errno
	}
	return int(link), nil
}

func createMultiLink(request multiRequest, path string, sites []Site) (link int, err error) {
	offsets, cookies := make([]uint64, len(sites)), make([]uint64, len(sites))
	for i, site := range sites {
		offsets[i], cookies[i] = site.Offset, site.Cookie
	}
	request.offsets, request.cookies, request.count = &offsets[0], &cookies[0], uint32(len(sites))
	if request.path, err = unix.BytePtrFromString(path); err != nil {
		return 0, err
	}
	return createLink(&request)
}

func (a *Attacher) attachMulti(links *Links, path string, pid int, sites []Site) error {
	request := multiRequest{program: uint32(a.Program.FD()), attachType: uint32(Multi.ProgramType()), pid: uint32(pid)}
	link, err := createMultiLink(request, path, sites)
	if err != nil {
		return fmt.Errorf("create uprobe link: %w", err)
	}
	*links = append(*links, link)
	return CheckReserve(link)
}

// checkMultiLink asks for a link to a folder, which only a kernel that knows the link type calls a bad file.
func checkMultiLink(singleProcesses bool) error {
	attachType := Multi.ProgramType()
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: attachType, KernelVersion: AnyKernelVersion,
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	if err != nil {
		return err
	}
	defer program.Close()
	request := multiRequest{program: uint32(program.FD()), attachType: uint32(attachType)}
	if _, err := createMultiLink(request, "/", []Site{{}}); !errors.Is(err, unix.EBADF) {
		return errors.New("this kernel lacks it")
	}
	// The fix that made the filter match all threads also began to refuse negative pids.
	request.pid = math.MaxUint32
	if _, err := createMultiLink(request, "/", []Site{{}}); singleProcesses && !errors.Is(err, unix.EINVAL) {
		return errors.New("this kernel's process filter matches only one thread")
	}
	return nil
}
