package symbols

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"iotrace/symbols/internal/code"
	"iotrace/symbols/internal/elffile"
)

// A Cache keeps plans from one run to the next. It is a single file, which costs a shared home folder one read for
// each node, and a write only when something was new. It is safe for concurrent use.
type Cache struct {
	path, scope string
	load        func()

	mutex   sync.Mutex
	entries map[cacheKey]cacheEntry
	changed bool
}

type cacheKey [sha256.Size]byte

// A cacheEntry is decoded only when its file is met. Most files have an empty plan, and then no Plan.
type cacheEntry struct {
	Made int64
	Plan []byte
}

type savedPlan struct {
	Plan    *Plan
	Patches []savedPatch
}

type savedPatch struct {
	Hook  code.SavedHook
	Probe int
}

// OpenCache starts to read a cache. The scope must differ whenever the request or this program does. With an empty
// path, nothing is kept.
func OpenCache(path, scope string) *Cache {
	c := &Cache{path: path, scope: scope, entries: map[cacheKey]cacheEntry{}}
	c.load = sync.OnceFunc(func() {
		var entries map[cacheKey]cacheEntry
		if content, err := os.ReadFile(path); err == nil && decodeChecked(content, &entries) {
			maps.Copy(c.entries, entries)
		}
	})
	go c.load()
	return c
}

// decodeChecked refuses damaged content, as a wrong plan would harm the program.
func decodeChecked(content []byte, into any) bool {
	body := content[min(len(content), sha256.Size):]
	return bytes.HasPrefix(content, checksum(body)) && gob.NewDecoder(bytes.NewReader(body)).Decode(into) == nil
}

func checksum(content []byte) []byte { return new(sha256.Sum256(content))[:] }

// Scan is like the function of that name, for a file and its path.
func (c *Cache) Scan(file *os.File, name string, request Request) (*Plan, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return Scan(file, request)
	}
	// Unlike an inode's number, these are alike on all nodes. The first page has the build id, if there is one.
	first := make([]byte, min(info.Size(), 4096))
	if _, err := file.ReadAt(first, 0); err != nil {
		return Scan(file, request)
	}
	key := sha256.Sum256(fmt.Appendln(first, c.scope, name, info.Size(), info.ModTime().UnixNano()))
	c.load()
	c.mutex.Lock()
	entry, isKnown := c.entries[key]
	c.mutex.Unlock()
	if isKnown {
		if plan, err := entry.restore(file, info.Size()); err == nil {
			return plan, nil
		}
	}
	plan, err := Scan(file, request)
	if err == nil {
		entry = newCacheEntry(plan)
		c.mutex.Lock()
		c.entries[key], c.changed = entry, true
		c.mutex.Unlock()
	}
	return plan, err
}

func newCacheEntry(plan *Plan) cacheEntry {
	entry, saved := cacheEntry{Made: time.Now().UnixNano()}, savedPlan{Plan: plan}
	if reflect.ValueOf(*plan).IsZero() {
		return entry
	}
	if plan.Patches != nil {
		for _, patch := range plan.Patches.list {
			saved.Patches = append(saved.Patches, savedPatch{patch.Save(), patch.probe})
		}
	}
	entry.Plan = encode(saved)
	return entry
}

func encode(value any) []byte {
	var content bytes.Buffer
	_ = gob.NewEncoder(&content).Encode(value) // These types can be encoded.
	return content.Bytes()
}

// restore takes the code from the file itself, and fails if that is not what the plan was made for.
func (e cacheEntry) restore(reader *os.File, size int64) (*Plan, error) {
	saved := savedPlan{Plan: &Plan{}}
	if len(e.Plan) == 0 {
		return saved.Plan, nil
	}
	if err := gob.NewDecoder(bytes.NewReader(e.Plan)).Decode(&saved); err != nil || saved.Plan.Patches == nil {
		return saved.Plan, err
	}
	file, err := elffile.Open(reader, size, hostMachine)
	if err != nil {
		return nil, err
	}
	defer file.Release()
	decoder, patches := code.NewReader(file, hostMachine), newPatches(file)
	for _, one := range saved.Patches {
		hook := decoder.Restore(one.Hook)
		if err := patches.keep(file, patch{hook, one.Probe}); err != nil {
			return nil, err
		}
		if !bytes.Equal(patches.original(hook.Range), one.Hook.Code) {
			return nil, errors.New("the code has changed")
		}
	}
	saved.Plan.Patches = patches
	return saved.Plan, nil
}

// Save writes the cache if it has grown, and drops the oldest plans past its limit.
func (c *Cache) Save() error {
	const mostFiles, mostBytes = 1000, 1900 << 10
	c.load()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.changed || c.path == "" {
		return nil
	}
	newestFirst := slices.SortedFunc(maps.Keys(c.entries), func(a, b cacheKey) int {
		return cmp.Compare(c.entries[b].Made, c.entries[a].Made)
	})
	size := 0
	for i, key := range newestFirst {
		if size += len(c.entries[key].Plan); i >= mostFiles || size > mostBytes {
			delete(c.entries, key)
		}
	}
	// The cache's folder and the one around it may be new, but a home folder that is gone stays so.
	_ = os.Mkdir(filepath.Dir(filepath.Dir(c.path)), 0o700) // The file's creation tells of a failure.
	_ = os.Mkdir(filepath.Dir(c.path), 0o700)
	removeUnfinished(filepath.Dir(c.path))
	body := encode(c.entries)
	file, err := os.CreateTemp(filepath.Dir(c.path), unfinishedPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(slices.Concat(checksum(body), body))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.path)
}

const unfinishedPrefix = "new-"

// removeUnfinished deletes the files of tracers that were killed while they saved.
func removeUnfinished(folder string) {
	entries, _ := os.ReadDir(folder) // They only take room.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), unfinishedPrefix) &&
			time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
