package attach

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

var uprobeEventType = sync.OnceValues(func() (uint64, error) {
	text, err := os.ReadFile("/sys/bus/event_source/devices/uprobe/type")
	if err != nil {
		return 0, fmt.Errorf("%w; use a kernel built with CONFIG_UPROBE_EVENTS, and mount /sys", err)
	}
	return strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
})

// openUprobe is done by hand so that the links are plain descriptors, which another process can take over.
func openUprobe(path string, offset uint64, pid int) (int, error) {
	eventType, err := uprobeEventType()
	if err != nil {
		return 0, err
	}
	name, err := unix.BytePtrFromString(path)
	if err != nil {
		return 0, err
	}
	var pinner runtime.Pinner
	pinner.Pin(name)
	defer pinner.Unpin()
	event := unix.PerfEventAttr{
		Type: uint32(eventType), Size: unix.PERF_ATTR_SIZE_VER1, Ext1: uint64(uintptr(unsafe.Pointer(name))),
		Ext2: offset,
	}
	cpu := -1
	if pid == 0 {
		pid, cpu = -1, 0
	}
	return unix.PerfEventOpen(&event, pid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

func checkPerf(withCookies bool) error {
	_, err := openUprobe("/", 0, 0)
	if errors.Is(err, os.ErrPermission) {
		return errors.New("perf uprobes need CAP_SYS_ADMIN; run iotrace under sudo")
	} else if !errors.Is(err, unix.EINVAL) {
		return err
	}
	if withCookies {
		// cilium/ebpf's own test reads /proc/self/mem, which a process with capabilities but without root cannot.
		program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
			Type: ebpf.Kprobe, KernelVersion: AnyKernelVersion,
			Instructions: asm.Instructions{asm.FnGetAttachCookie.Call(), asm.Return()},
		})
		if err != nil {
			return errors.New("this kernel lacks it")
		}
		return program.Close()
	}
	return nil
}

func (a *Attacher) attachPerf(links *Links, path string, pid int, sites []Site) error {
	bind := a.bindWithCookie
	if a.Method == PerfWithStubs {
		bind = a.bindStub
	}
	for _, site := range sites {
		event, err := openUprobe(path, site.Offset, pid)
		if err != nil {
			return fmt.Errorf("open perf uprobe: %w", err)
		}
		link, err := bind(event, site.Cookie)
		if link != event {
			_ = unix.Close(event) // The link holds the event.
		}
		if err != nil {
			return fmt.Errorf("bind perf uprobe: %w", err)
		}
		*links = append(*links, link)
		if err := CheckReserve(link); err != nil {
			return err
		}
	}
	return nil
}

func (a *Attacher) bindWithCookie(event int, cookie uint64) (int, error) {
	return createLink(&struct {
		program, target, attachType, _ uint32
		cookie                         uint64
	}{program: uint32(a.Program.FD()), target: uint32(event), attachType: unix.BPF_PERF_EVENT, cookie: cookie})
}
