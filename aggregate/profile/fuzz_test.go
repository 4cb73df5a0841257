package profile

import (
	"bytes"
	"strings"
	"testing"
)

// checkAccepted demands that an error names the file, and that whatever is
// accepted can be used without checks and be written again.
func checkAccepted(t *testing.T, file []byte) {
	p, err := Read(bytes.NewReader(file), int64(len(file)), "sample")
	var parts []loadedPart
	if err == nil {
		parts, err = tryLoad(p)
	}
	if err != nil {
		if !strings.HasPrefix(err.Error(), `"sample": `) {
			t.Fatalf("the error does not name the file: %v", err)
		}
		return
	}
	for _, part := range parts {
		use := func(path, file, object int32) {
			_, _ = part.Files[file], part.Objects[object]
			for ; path != NoPath; path = part.Paths[path].Parent {
				_ = part.Functions[part.Paths[path].Function]
			}
		}
		for _, process := range part.Processes {
			for _, row := range process.Rows {
				use(row.Path, row.File, row.Object)
			}
		}
		for _, event := range part.AllEvents {
			_ = part.Processes[event.Process]
			use(event.Path, event.File, event.Object)
		}
		again := part.Part
		again.Events = sequenceOf(part.AllEvents)
		same(t, []loadedPart{part}, decoded(t, encoded(t, &again)))
	}
}

func FuzzFile(f *testing.F) {
	f.Add(encoded(f))
	f.Add(encoded(f, fullPart(f), &Part{}))
	f.Add(encoded(f, fullPart(f))[:100])
	f.Fuzz(checkAccepted)
}

// FuzzRecords reaches the decoders that checksums hide from FuzzFile.
func FuzzRecords(f *testing.F) {
	part := fullPart(f)
	var chunk eventChunk
	for _, event := range load(f, Of(part))[0].AllEvents {
		chunk.add(event)
	}
	f.Add(chunk.data, payload(bodyFields, part), payload(headerFields, &part.Header))
	f.Add([]byte{0}, []byte{5, 0xff, 0xff, 0xff, 0xff, 0x0f}, []byte{})
	f.Fuzz(func(t *testing.T, events, body, header []byte) { checkAccepted(t, partOf(t, events, body, header)) })
}
