package protocol

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"iotrace/internal/linux"
)

// maxFrame bounds a greeting or request, each of which is its length and then JSON.
const maxFrame = 1 << 20

const lengthSize = 4

// Write sends a greeting or request, and with it a descriptor unless that is nil.
func Write(conn *net.UnixConn, message any, attached *os.File) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > maxFrame {
		return fmt.Errorf("the request has over %d bytes; shorten the command or the list of regions", maxFrame)
	}
	return linux.Send(conn, append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), attached)
}

// Read is the other end of Write. It returns io.EOF if the peer hung up between frames.
func Read(conn *net.UnixConn, message any) (attached *os.File, err error) {
	var length [lengthSize]byte
	if attached, err = linux.Receive(conn, length[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the message is cut short")
	} else if err != nil {
		return nil, err
	}
	if err := decode(conn, binary.BigEndian.Uint32(length[:]), message); err != nil {
		_ = attached.Close() // It may be nil.
		return nil, err
	}
	return attached, nil
}

func decode(from io.Reader, size uint32, message any) error {
	if size > maxFrame {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxFrame)
	}
	decoder := json.NewDecoder(io.LimitReader(from, int64(size)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(message); err != nil {
		return fmt.Errorf("the message is not understood (%.200v)", err.Error())
	}
	if decoder.InputOffset() != int64(size) {
		return errors.New("the message has bytes past its end")
	}
	return nil
}
