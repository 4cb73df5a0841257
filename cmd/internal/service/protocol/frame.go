package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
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
	var rights []byte
	if attached != nil {
		rights = unix.UnixRights(int(attached.Fd()))
	}
	if _, _, err := conn.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(len(body))), rights, nil); err != nil {
		return err
	}
	_, err = conn.Write(body)
	return err
}

// Read is the other end of Write. It returns io.EOF if the peer hung up between frames.
func Read(conn *net.UnixConn, message any) (attached *os.File, err error) {
	first, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	size, rightsSize, _, _, err := conn.ReadMsgUnix(first, rights)
	if errors.Is(err, io.EOF) || err == nil && size == 0 {
		return nil, io.EOF
	} else if err != nil {
		return nil, err
	}
	attached = firstFile(rights[:rightsSize])
	if err := decode(io.MultiReader(bytes.NewReader(first), conn), message); err != nil {
		_ = attached.Close() // It may be nil.
		return nil, err
	}
	return attached, nil
}

// firstFile closes any further descriptor that fitted into the buffer's padding.
func firstFile(rights []byte) (file *os.File) {
	messages, _ := unix.ParseSocketControlMessage(rights) // The kernel wrote them.
	for i := range messages {
		descriptors, _ := unix.ParseUnixRights(&messages[i])
		for _, descriptor := range descriptors {
			if file == nil {
				file = os.NewFile(uintptr(descriptor), "attached")
			} else {
				_ = unix.Close(descriptor)
			}
		}
	}
	return file
}

func decode(from io.Reader, message any) error {
	var length [lengthSize]byte
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return fmt.Errorf("the message is cut short: %w", err)
	}
	size := binary.BigEndian.Uint32(length[:])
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
