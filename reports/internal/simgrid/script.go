package simgrid

import (
	"errors"
	"math"
	"os"
	"strconv"

	"iotrace/reports/internal/text"
)

const (
	// SimGrid's numbers for MPI_BYTE, and for MPI_DOUBLE, in which a message counts
	// whose bytes would overflow an int.
	byteType   = 6
	doubleType = 0
	doubleSize = 8
	maxMessage = doubleSize * math.MaxInt32

	flushSize = 16 << 10
)

// A script is a rank's file of actions. The file is opened for each flush, as a
// job may have more ranks than a process may have open files.
type script struct {
	path    string
	pending []byte
	err     error
	// clock is the recorded moment that the actions so far reach.
	clock int64
}

func (r *rank) action(name string, fields ...int64) {
	r.pending = append(append(strconv.AppendInt(r.pending, int64(r.number), 10), ' '), name...)
	for _, field := range fields {
		r.pending = strconv.AppendInt(append(r.pending, ' '), field, 10)
	}
	if r.pending = append(r.pending, '\n'); len(r.pending) >= flushSize {
		r.flush()
	}
}

// message writes a send or receive, with the prefix "i" for a nonblocking one.
func (r *rank) message(prefix string, s *step) {
	name, count, datatype := "send", s.bytes, int64(byteType)
	if s.kind == receive {
		name = "recv"
	}
	if count > math.MaxInt32 {
		count, datatype = (count+doubleSize-1)/doubleSize, doubleType
	}
	r.action(prefix+name, int64(s.peer), int64(s.tag), count, datatype)
}

// passTime moves the clock to a moment: asleep for up to the given time, and
// computing for the rest at one flop for each nanosecond.
func (r *rank) passTime(until, asleep int64) {
	gap := max(until-r.clock, 0)
	asleep = max(min(asleep, gap), 0)
	if gap > asleep {
		r.action("compute", gap-asleep)
	}
	if asleep > 0 {
		r.action("sleep " + strconv.FormatFloat(text.Seconds(asleep), 'f', 9, 64))
	}
	r.clock += gap
}

func (s *script) flush() {
	if s.err == nil {
		var file *os.File
		if file, s.err = os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0); s.err == nil {
			_, err := file.Write(s.pending)
			s.err = errors.Join(err, file.Close())
		}
	}
	s.pending = s.pending[:0]
}
