// Floor runs a command with empty programs at the tracer's probe points and
// system-call tracepoints. What it costs, no tuning of the tracer can remove.
//
// Usage: floor LAYERS COMMAND...
package main

import (
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/loader/internal/uprobe/prober"
)

var nothing = asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: floor LAYERS COMMAND...")
	}
	if err := run(strings.Split(os.Args[1], ","), os.Args[2:]); err != nil {
		log.Fatal("floor: ", err)
	}
}

func run(layers, command []string) error {
	links, err := attachProbes(layers, command)
	if err != nil {
		return err
	}
	defer links.Close()
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.RawTracepoint, License: "GPL", Instructions: nothing})
	if err != nil {
		return err
	}
	for _, name := range []string{"sys_enter", "sys_exit"} {
		attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: name, Program: program})
		if err != nil {
			return err
		}
		defer attached.Close()
	}
	job := exec.Command(command[0], command[1:]...)
	job.Stdin, job.Stdout, job.Stderr = os.Stdin, os.Stdout, os.Stderr
	return job.Run()
}

func attachProbes(layers, command []string) (links attach.Links, err error) {
	tables, err := engine.NewTables(layers, nil)
	if err != nil {
		return nil, err
	}
	byFile, err := prober.Preview(tables, command, os.Environ())
	if err != nil {
		return nil, err
	}
	attacher, err := emptyAttacher()
	if err != nil {
		return nil, err
	}
	for path, sites := range byFile {
		file, err := os.Open(path)
		if err != nil {
			return links, err
		}
		defer file.Close()
		added, err := attacher.Attach(file, 0, sites)
		if links = append(links, added...); err != nil {
			return links, err
		}
	}
	return links, nil
}

func emptyAttacher() (*attach.Attacher, error) {
	method, err := attach.Choose("", false)
	if err != nil {
		return nil, err
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: method.ProgramType(), KernelVersion: attach.AnyKernelVersion, License: "GPL",
		Instructions: nothing,
	})
	return &attach.Attacher{Method: method, Program: program}, err
}
