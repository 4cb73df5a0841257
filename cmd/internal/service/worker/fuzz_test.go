package worker

import (
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service/protocol"
	"iotrace/internal/linux"
	"iotrace/loader"
)

// A strictTracer fails the test if it is asked for what no caller may have.
type strictTracer struct {
	t      *testing.T
	closed int
}

func (s *strictTracer) Prepare(_, _ []string) error  { return nil }
func (s *strictTracer) FollowChildren(pid int) error { return s.Attach(pid) }
func (*strictTracer) Address() string                { return "" }

func (s *strictTracer) NeverPause()                      {}
func (s *strictTracer) SnapshotAndForget() *profile.Part { return s.Snapshot() }
func (s *strictTracer) Finish() *profile.Part            { return s.Snapshot() }
func (s *strictTracer) Snapshot() *profile.Part          { return &profile.Part{} }

func (s *strictTracer) Attach(pid int) error {
	if pid != os.Getpid() {
		s.t.Errorf("process %d was adopted without its pidfd", pid)
	}
	return nil
}

func (s *strictTracer) Close() error {
	s.closed++
	return nil
}

func frames(bodies ...string) (stream []byte) {
	for _, body := range bodies {
		stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(body))), body...)
	}
	return stream
}

// converse sends a stream, with this process's pidfd on each frame if asked, and returns the faults of the answers.
func converse(t *testing.T, stream []byte, withPidfd bool) (faults []string) {
	near, far, err := linux.SocketPair(unix.SOCK_STREAM)
	pidfd, pidfdFault := unix.PidfdOpen(os.Getpid(), 0)
	client, clientFault := linux.Conn(near)
	served, servedFault := linux.Conn(far)
	if err := errors.Join(err, pidfdFault, clientFault, servedFault); err != nil {
		t.Fatal(err)
	}
	var opened []*strictTracer
	s := newSession(served, io.Discard, Policy{MaxRows: 1000, ReportsMetrics: true},
		func(options loader.Options) (loader.Tracing, error) {
			if !options.Isolate || !options.EndAtPrivilegedExec || options.AsUser == nil || options.MaxRows == 0 ||
				options.MaxRows > 1000 ||
				len(options.Regions) > maxRegions || options.MessageSlotBytes < 0 {
				t.Errorf("the options are not confined: %+v", options)
			}
			opened = append(opened, &strictTracer{t: t})
			return opened[0], nil
		})
	sent, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(sent)
		var rights []byte
		if withPidfd {
			rights = unix.UnixRights(pidfd, pidfd)
		}
		sendFrames(client, stream, rights)
	}()
	go func() {
		defer close(ended)
		s.serve(t.Context())
		_ = served.Close()
	}()
	var last protocol.Reply
	for decoder := gob.NewDecoder(client); ; {
		var reply protocol.Reply
		if decoder.Decode(&reply) != nil {
			break
		}
		if last = reply; reply.Fault != nil {
			faults = append(faults, reply.Fault.Text)
		}
	}
	<-sent
	<-ended
	_ = errors.Join(client.Close(), unix.Close(pidfd))
	if !last.Closing || len(opened) > 1 || len(opened) == 1 && opened[0].closed != 1 {
		t.Errorf("the session did not end cleanly: %+v, with %d tracers", last, len(opened))
	}
	return faults
}

func sendFrames(conn *net.UnixConn, stream, rights []byte) {
	for len(stream) > 0 {
		size := len(stream)
		if size > 4 {
			size = min(size, 4+int(binary.BigEndian.Uint32(stream)))
		}
		written, _, err := conn.WriteMsgUnix(stream[:size], rights, nil)
		if err != nil {
			break
		}
		stream = stream[written:]
	}
	_ = conn.CloseWrite()
}

const open = `{"Op":"open","Options":{"Layers":["posix"]}}`

var refusals = map[string][]byte{
	"over the limit":      []byte("GET /metrics HTTP/1.1\r\n\r\n"),
	"cut short":           {0, 0},
	"not understood":      frames(open)[:20],
	"past its end":        frames(open + open),
	"unknown field":       frames(`{"Op":"open","Options":{"Offsets":[1]}}`),
	"EndAtPrivilegedExec": frames(`{"Op":"open","Options":{"EndAtPrivilegedExec":false}}`),
	"exceeded max depth":  frames(`{"Command":` + strings.Repeat("[", 20_000)),
	"no options":          frames(`{"Op":"open"}`),
	"begins with":         frames(`{"Op":"snapshot"}`),
	"only open":           frames(open, open),
	"does not know":       frames(open, `{"Op":"exec"}`),
	"names no process":    frames(open, `{"Op":"attach"}`),
	"up to 1000 rows":     frames(`{"Op":"open","Options":{"MaxRows":4294967295}}`),
	"up to 64 regions": frames(`{"Op":"open","Options":{"Regions":[` + strings.Repeat(`"f",`, maxRegions) +
		`"g"]}}`),
	"negative":           frames(`{"Op":"open","Options":{"MessageSlotBytes":-1}}`),
	"not a Slurm job":    frames(open, `{"Op":"watch-job","Job":"../1"}`),
	"not go with events": frames(`{"Op":"open","Options":{},"Events":true}`, `{"Op":"snapshot-and-forget"}`),
}

func TestBadRequestsAreRefusedByName(t *testing.T) {
	for want, stream := range refusals {
		if faults := converse(t, stream, false); len(faults) != 1 || !strings.Contains(faults[0], want) {
			t.Errorf("got %q, want one fault with %q", faults, want)
		}
	}
}

func TestAttachedDescriptorsAreClosed(t *testing.T) {
	count := func() int {
		converse(t, frames(open, `{"Op":"follow"}`, `{"Op":"snapshot"}`, `{`), true)
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	if first, second := count(), count(); second != first {
		t.Errorf("a session took the descriptors from %d to %d", first, second)
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(frames(open, `{"Op":"prepare","Folder":"/tmp","Command":["ls"],"Env":["PATH=/bin"]}`, `{"Op":"follow"}`,
		`{"Op":"finish"}`), true)
	f.Add(frames(open, `{"Op":"never-pause"}`, `{"Op":"attach"}`, `{"Op":"snapshot-and-forget"}`, `{"Op":"snapshot"}`),
		true)
	f.Add(frames(`{"Op":"open","Options":{"Isolate":false,"Regions":["*"]},"Events":true}`), false)
	for _, stream := range refusals {
		f.Add(stream[:min(len(stream), 1000)], false)
	}
	f.Fuzz(func(t *testing.T, stream []byte, withPidfd bool) {
		if strings.Contains(string(stream), "watch-job") {
			t.Skip("this request would look at the real Slurm jobs on this machine")
		}
		converse(t, stream, withPidfd)
	})
}
