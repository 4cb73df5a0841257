package profile

import (
	"fmt"
	"slices"

	"iotrace/aggregate/internal/frame"
)

// chunkSize is the encoded size at which a frame of events is full.
const chunkSize = 512 << 10

// An eventChunk collects the events of one frame.
type eventChunk struct {
	coder
	events    int64
	lastStart int64
}

func (c *eventChunk) add(e Event) (full bool) {
	e.Start, c.lastStart = e.Start-c.lastStart, e.Start
	eventFields(&c.coder, &e)
	c.events++
	return len(c.data) >= chunkSize
}

func (c *eventChunk) reset() { *c = eventChunk{coder: coder{data: c.data[:0]}} }

func (c *coder) frame(kind frame.Kind) (frame.Frame, error) {
	return frame.Compress(kind, c.data, c.memory)
}

// warn adds Incomplete warnings, and leaves alone the slice that others hold.
func (h *Header) warn(sentences ...string) {
	h.Warnings = slices.Clip(h.Warnings)
	for _, sentence := range sentences {
		h.Warnings = append(h.Warnings, Warning{Text: sentence, Incomplete: true})
	}
}

// encodePart returns the two frames that follow a part's events, in which
// repaired values were impossible.
func encodePart(part *Part, repaired int) ([]frame.Frame, error) {
	if err := part.validate(); err != nil {
		return nil, fmt.Errorf("the part is inconsistent (%w); report this as a bug", err)
	}
	var body, trial, head coder
	header := part.Header
	body.data = make([]byte, 0, part.roughSize())
	bodyFields(&body, part)
	headerFields(&trial, &header)
	if repaired += body.repaired + trial.repaired; repaired > 0 {
		header.warn(fmt.Sprintf("%d impossible values, such as negative counts, were not saved.", repaired))
	}
	headerFields(&head, &header)

	bodyFrame, err := body.frame(frame.Body)
	if err != nil {
		return nil, err
	}
	headerFrame, err := head.frame(frame.Header)
	return []frame.Frame{bodyFrame, headerFrame}, err
}

// roughSize is a little more than most bodies take, which spares a large one the copies of a growing buffer.
func (p *Part) roughSize() int {
	const file, object, process, row, bin, use, interval = 128, 48, 256, 64, 16, 20, 12
	size := file*len(p.Files) + object*len(p.Objects) + process*len(p.Processes)
	for i := range p.Processes {
		process := &p.Processes[i]
		size += row*len(process.Rows) + int(process.FirstBin) + bin*len(process.Bins) + use*len(process.Uses)
		size += interval * len(process.Busy)
		for _, use := range process.Uses {
			size += interval * len(use.Busy)
		}
		for _, chunk := range process.Packed {
			size += len(chunk)
		}
	}
	return size
}
