// Package names turns the ids and fragments that the kernel sends into file and object names.
package names

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"unique"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

const (
	unnamed   = "(unnamed)"
	anonymous = "(anonymous)"
)

var placeholders = map[uint64]string{records.NameFolded: profile.Folded, records.NameSeveral: "(several datasets)"}

type entry struct {
	text   string
	parent uint64
	// time is when the name was first used.
	time             uint64
	form, generation uint32
}

// A Table holds every name that one tracer has seen.
type Table struct {
	entries map[uint64]entry
	// stored holds what the kernel said of the files that it named.
	stored   map[string]unique.Handle[storage]
	resolved map[string]resolved
	mounts   []profile.File
	// noted holds the renames that are not yet among those of their source's name.
	noted   []renameNote
	renames map[string][]rename
	// taken says when a rename or a new link gave each name to another file, and deleted when its file was removed.
	taken    map[string][]taking
	deleted  map[string][]Span
	numbered map[uint64]*numbered
	// Missing counts the names whose text never arrived.
	Missing int
}

// New returns an empty table.
func New() *Table {
	return &Table{
		entries: map[uint64]entry{}, stored: map[string]unique.Handle[storage]{}, resolved: map[string]resolved{},
		renames: map[string][]rename{}, taken: map[string][]taking{},
		numbered: map[uint64]*numbered{},
	}
}

var seed = maphash.MakeSeed()

// Note returns an id and a note for a name that an engine has found by itself. It is a
// file's as the kernel would spell it, or an object's full path.
func Note(form uint32, text string) (id uint64, note []byte) {
	id = maphash.Comparable(seed, entry{form: form, text: text})&^records.NameMarks | records.NameFirst
	head := records.NameHead{Kind: records.NoteName, Form: form, Id: id, Length: uint32(len(text))}
	return id, append(records.Encode(&head), text...)
}

// Add takes a name note.
func (t *Table) Add(note []byte) {
	head := records.Decode[records.NameHead](note)
	if head.Form == records.FormRename {
		began := records.Decode[uint64](note[unsafe.Sizeof(head):])
		t.noted = append(t.noted, renameNote{head.Id, head.Parent, Span{began, head.Time}})
		return
	}
	name := entry{string(note[unsafe.Sizeof(head):]), head.Parent, head.Time, head.Form, head.Generation}
	if known, ok := t.entries[head.Id]; ok {
		name.time = min(name.time, known.time)
	}
	if head.Form == records.FormKernelPath || head.Form == records.FormRealPath {
		where := storage{mount: "/", blockSize: int64(head.BlockSize)}
		if head.Form == records.FormKernelPath {
			name.text, where = kernelFile(&head, name.text)
		}
		name.form = records.FormKernelPath
		// The in-process engine knows nothing of the working folder but its name.
		if _, known := t.stored[name.text]; !known || where.blockSize != 0 {
			t.stored[name.text] = unique.Make(where)
		}
	}
	t.entries[head.Id] = name
}

// Len counts the names.
func (t *Table) Len() int { return len(t.entries) }

// storage is what an engine has said of where a file lies.
type storage struct {
	mount, fsType string
	blockSize     int64
}

func kernelFile(head *records.NameHead, leafFirst string) (name string, where storage) {
	components := strings.Split(strings.TrimSuffix(leafFirst, "\x00"), "\x00")
	slices.Reverse(components)
	where = storage{mount: "/", fsType: unix.ByteSliceToString(head.FileSystem[:]), blockSize: int64(head.BlockSize)}
	switch above := len(components) - int(head.BelowMount-1); {
	case head.BelowMount > 0 && above >= 0 && above <= len(components):
		where.mount += strings.Join(components[:above], "/")
	case slices.Contains([]string{"pipefs", "sockfs", "anon_inodefs"}, where.fsType):
		where.mount = ""
		return "(" + where.fsType + ")", where
	}
	return "/" + strings.Join(components, "/"), where
}

// KernelPath returns the name in a note of the form records.FormKernelPath.
func KernelPath(note []byte) string {
	head := records.Decode[records.NameHead](note)
	name, _ := kernelFile(&head, string(note[unsafe.Sizeof(head):]))
	return name
}

func (t *Table) lookup(id uint64) (name entry, placeholder string, ok bool) {
	if id < records.NameFirst {
		return entry{}, placeholders[id], false
	}
	if name, ok = t.entries[id]; !ok {
		t.Missing++
		return entry{}, profile.Folded, false
	}
	return name, "", true
}

// climb follows an object's name up to where it starts, and returns the names on the way from there down.
func (t *Table) climb(id uint64) (top uint64, below []string) {
	const maxNesting = 256
	for range maxNesting {
		name, ok := t.entries[id]
		if !ok || name.isNumbered() || name.form == records.FormAlias && name.parent == records.NameNone {
			break
		}
		if name.form != records.FormAlias {
			below = append(below, name.text)
		}
		id = name.parent
	}
	slices.Reverse(below)
	return id, below
}

// Object returns the full path of an HDF5 or netCDF object.
func (t *Table) Object(id uint64) string {
	id, below := t.climb(id)
	name, top, ok := t.lookup(id)
	switch {
	case t.numbered[id] != nil:
		top = t.numbered[id].name
	case id == records.NameUnknown || name.isNumbered():
		top = unnamed
	case ok:
		top = anonymous
	}
	if len(below) == 0 {
		return top
	}
	// To HDF5, ".." is a name like any other.
	steps := slices.DeleteFunc(strings.Split(strings.Join(below, "/"), "/"),
		func(step string) bool { return step == "" || step == "." })
	return cmp.Or(strings.Join(slices.Insert(steps, 0, strings.TrimSuffix(top, "/")), "/"), "/")
}
