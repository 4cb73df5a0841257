package loader

import (
	"fmt"

	"github.com/cilium/ebpf/btf"

	"iotrace/loader/internal/attach"
)

// Methods lists the values of Options.Method, best first.
func Methods() (names []string) {
	for _, method := range attach.Methods() {
		names = append(names, string(method))
	}
	return names
}

// CheckMethod says why this process cannot use an attach method on the running kernel.
func CheckMethod(name string) error { return attach.Method(name).Check(false) }

// CheckBTF reads the kernel's description of its own types, by which the programs find its fields.
func CheckBTF() error {
	types, err := btf.LoadKernelSpec()
	if err == nil {
		_, err = types.AnyTypesByName("task_struct")
	}
	if err != nil {
		return fmt.Errorf("read the kernel's BTF: %w", err)
	}
	return nil
}
