package attach

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// bindStub serves kernels without cookies. The probe gets a program of its own
// that leaves the cookie in a map and jumps to the shared program.
func (a *Attacher) bindStub(event int, cookie uint64) (int, error) {
	if a.jumps == nil {
		jumps, err := ebpf.NewMap(&ebpf.MapSpec{
			Type: ebpf.ProgramArray, KeySize: 4, ValueSize: 4, MaxEntries: 1,
			Contents: []ebpf.MapKV{{Key: uint32(0), Value: a.Program}},
		})
		if err != nil {
			return 0, err
		}
		a.jumps = jumps
	}
	const key, value = -4, -16
	instructions := asm.Instructions{
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.FnGetCurrentPidTgid.Call(),
		asm.StoreMem(asm.RFP, key, asm.R0, asm.Word),
		asm.LoadImm(asm.R0, int64(cookie), asm.DWord),
		asm.StoreMem(asm.RFP, value, asm.R0, asm.DWord),
		asm.LoadMapPtr(asm.R1, a.StubCookies.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, key),
		asm.Mov.Reg(asm.R3, asm.RFP), asm.Add.Imm(asm.R3, value),
		asm.Mov.Imm(asm.R4, 0),
		asm.FnMapUpdateElem.Call(),
		asm.Mov.Reg(asm.R1, asm.R6),
		asm.LoadMapPtr(asm.R2, a.jumps.FD()),
		asm.Mov.Imm(asm.R3, 0),
		asm.FnTailCall.Call(),
		asm.Mov.Imm(asm.R0, 0),
		asm.Return(),
	}
	stub, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "iotrace_stub", Type: ebpf.Kprobe, KernelVersion: AnyKernelVersion, License: "Dual BSD/GPL",
		Instructions: instructions,
	})
	if err != nil {
		return 0, err
	}
	defer stub.Close()
	if err := unix.IoctlSetInt(event, unix.PERF_EVENT_IOC_SET_BPF, stub.FD()); err != nil {
		return 0, err
	}
	return event, nil
}
