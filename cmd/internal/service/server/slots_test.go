package server

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"iotrace/cmd/internal/service/worker"
)

func TestAUsersContainerIDsShareOneLimit(t *testing.T) {
	s := newSlots(2, 100)
	s.subordinates = filepath.Join(t.TempDir(), "subuid")
	if err := os.WriteFile(s.subordinates, []byte("# ranges\na:100000:65536\nb:165536:65536"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		uid    int
		served bool
	}{{100000, true}, {100001, true}, {165535, false}, {165536, true}, {99999, true}} {
		if _, err := s.take(test.uid); (err == nil) != test.served {
			t.Errorf("user %d: %v", test.uid, err)
		}
	}
}

func TestJobFiles(t *testing.T) {
	user, err := parseJobFile("1000 100 100 27\r\n")
	if want := (worker.User{UID: 1000, GID: 100, Groups: []int{100, 100, 27}}); err != nil ||
		!reflect.DeepEqual(user, want) {
		t.Errorf("got %+v, %v", user, err)
	}
	for _, text := range []string{"", "1000", "0 0", "1000 staff", "-1 100", "4294967296 100"} {
		if user, err := parseJobFile(text); err == nil {
			t.Errorf("%q gave %+v", text, user)
		}
	}
}
