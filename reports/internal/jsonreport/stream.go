package jsonreport

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strconv"
)

// A stream writes one JSON object, field by field, with a line for each element
// of its lists. It keeps the first error, and then writes no more.
type stream struct {
	out     *bufio.Writer
	encoded bytes.Buffer
	encoder *json.Encoder
	// separator stands before the next field, and elementSeparator before the next element.
	separator, elementSeparator string
	err                         error
}

func newStream(w io.Writer) *stream {
	s := &stream{out: bufio.NewWriterSize(w, 1<<16), separator: "{\n  "}
	s.encoder = json.NewEncoder(&s.encoded)
	s.encoder.SetEscapeHTML(false)
	return s
}

func (s *stream) raw(text string) {
	if s.err == nil {
		_, s.err = s.out.WriteString(text)
	}
}

func (s *stream) value(value any) {
	if s.encoded.Reset(); s.err == nil {
		s.err = s.encoder.Encode(value)
	}
	if s.err == nil {
		_, s.err = s.out.Write(bytes.TrimSuffix(s.encoded.Bytes(), []byte("\n")))
	}
}

func (s *stream) key(name string) {
	s.raw(s.separator + strconv.Quote(name) + ": ")
	s.separator = ",\n  "
}

func (s *stream) field(name string, value any) {
	s.key(name)
	s.value(value)
}

// list writes a field whose elements fill hands to s.element.
func (s *stream) list(name string, fill func()) {
	s.key(name)
	s.raw("[")
	s.elementSeparator = ""
	if fill(); s.elementSeparator != "" {
		s.raw("\n  ")
	}
	s.raw("]")
}

func (s *stream) element(value any) {
	s.raw(s.elementSeparator + "\n    ")
	s.elementSeparator = ","
	s.value(value)
}

func listOf[In, Out any](s *stream, name string, elements []In, convert func(In) Out) {
	s.list(name, func() {
		for _, element := range elements {
			s.element(convert(element))
		}
	})
}

func (s *stream) close() error {
	if s.raw("\n}\n"); s.err != nil {
		return s.err
	}
	return s.out.Flush()
}
