package perfetto

import (
	"bufio"

	"google.golang.org/protobuf/encoding/protowire"

	"iotrace/reports/internal/text"
)

// The field numbers and enum values of Perfetto's perfetto_trace.proto.
const (
	tracePacket = 1

	packetTimestamp       = 8
	packetSequence        = 10
	packetTrackEvent      = 11
	packetInternedData    = 12
	packetSequenceFlags   = 13
	packetTrackDescriptor = 60
	stateCleared          = 1
	needsState            = 2

	trackUUID    = 1
	trackName    = 2
	trackProcess = 3
	trackThread  = 4

	processPID    = 1
	processName   = 6
	processLabels = 8
	threadPID     = 1
	threadTID     = 2
	threadName    = 5

	eventCategory   = 3
	eventAnnotation = 4
	eventType       = 9
	eventName       = 10
	eventTrack      = 11
	sliceBegin      = 1
	sliceEnd        = 2
	instant         = 3

	annotationName   = 1
	annotationBool   = 2
	annotationInt    = 4
	annotationString = 17

	internedCategories      = 1
	internedEventNames      = 2
	internedAnnotationNames = 3
	internedStrings         = 29
	internedID              = 1
	internedText            = 2
)

// A message is an encoded protobuf message that grows field by field.
type message []byte

func (m message) number(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) nested(field protowire.Number, value message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.nested(field, message(text.Safe(value)))
}

type internKey struct {
	table protowire.Number
	text  string
}

// A stream writes the packets of one sequence. Its errors surface at out.Flush.
type stream struct {
	out      *bufio.Writer
	interned map[internKey]int64
	// These buffers spare each event its allocations.
	frame, packet, annotation message
}

func newStream(out *bufio.Writer) *stream {
	s := &stream{out: out, interned: map[internKey]int64{}}
	s.write(message{}.number(packetSequenceFlags, stateCleared))
	return s
}

func (s *stream) write(packet message) {
	s.packet = packet.number(packetSequence, 1)
	s.frame = s.frame[:0].nested(tracePacket, s.packet)
	_, _ = s.out.Write(s.frame)
}

func (s *stream) describe(track int64, descriptor message) {
	s.write(s.packet[:0].nested(packetTrackDescriptor, descriptor.number(trackUUID, track)))
}

func (s *stream) event(moment int64, event message) {
	packet := s.packet[:0].number(packetTimestamp, moment).nested(packetTrackEvent, event)
	s.write(packet.number(packetSequenceFlags, needsState))
}

// intern returns the number that stands for a text, and defines it on first use.
func (s *stream) intern(table protowire.Number, text string) int64 {
	id, known := s.interned[internKey{table, text}]
	if !known {
		id = int64(len(s.interned) + 1)
		s.interned[internKey{table, text}] = id
		entry := message{}.number(internedID, id).text(internedText, text)
		packet := s.packet[:0].nested(packetInternedData, message{}.nested(table, entry))
		s.write(packet.number(packetSequenceFlags, needsState))
	}
	return id
}

// annotate adds an argument to an event. The kind is a field of DebugAnnotation.
func (s *stream) annotate(event message, name string, kind protowire.Number, value int64) message {
	id := s.intern(internedAnnotationNames, name)
	s.annotation = s.annotation[:0].number(annotationName, id).number(kind, value)
	return event.nested(eventAnnotation, s.annotation)
}

func (s *stream) annotateText(event message, name, value string) message {
	if value == "" {
		return event
	}
	return s.annotate(event, name, annotationString, s.intern(internedStrings, value))
}
