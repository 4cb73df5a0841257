package cluster

import (
	"os/exec"
	"slices"
	"testing"
)

func TestTheWrapperRunsTheProgramWithoutIotrace(t *testing.T) {
	for _, iotrace := range []string{"/absent", "/bin/false", "/dev/null"} {
		words := append(wrapper(iotrace, "job", "settings", false).Words(), "printf", "[%s]", "a b", "", "$0")
		if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); string(output) != "[a b][][$0]" ||
			err != nil {
			t.Errorf("with %s: %q, %v", iotrace, output, err)
		}
	}
}

func TestUnwrapUndoesTheShell(t *testing.T) {
	original, passedOn := []string{"A=1", "BASH_FUNC_f%%=() { \xff\n}", "PWD=/old", "_=mpirun"},
		[]string{"A=1", "PWD=/new", "OLDPWD=/", "_=mpirun"}
	got, err := Unwrap(append(passedOn[:3:3], "_=iotrace", undoVariable+"="+Undo(original, passedOn)), []string{"app"})
	if !slices.Equal(got, original) {
		t.Errorf("got %q, %v", got, err)
	}
}
