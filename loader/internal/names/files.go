package names

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// romioPrefix lets a program choose ROMIO's driver, and is no part of the name.
var romioPrefix = regexp.MustCompile(`^(?i:ufs|nfs|lustre|gpfs|bglockless|panfs|pvfs2|xfs|daos|ime|quobyte|testfs):`)

// file returns a file's absolute name, spelled as the kernel spells it so that all layers agree. The links on the way
// are read only now, so a path stays as it was given if the job has changed one of them since `used`.
func (t *Table) file(id, used uint64) string {
	name, placeholder, ok := t.lookup(id)
	if !ok || name.form == records.FormKernelPath {
		return cmp.Or(name.text, placeholder)
	}
	text := name.text
	if name.form == records.FormLibraryArgument {
		text = romioPrefix.ReplaceAllString(text, "")
	}
	if !filepath.IsAbs(text) {
		folder := t.file(name.parent, used)
		if !filepath.IsAbs(folder) {
			return folder
		}
		text = strings.TrimSuffix(folder, "/") + "/" + text
	}
	if _, known := t.stored[text]; known {
		return filepath.Clean(text)
	}
	// A system call such as unlink acts on a link itself, but a library opens its target.
	followed, base := text, ""
	if name.form != records.FormLibraryArgument {
		followed, base = filepath.Split(text)
	}
	if target := t.resolve(followed); target.since <= used {
		return filepath.Join(target.name, base)
	}
	return filepath.Clean(text)
}

// Use names a file, and says when that name was first used.
func (t *Table) Use(id uint64) FileUse {
	t.resolveRenames()
	name := t.entries[id]
	return FileUse{Name: t.file(id, name.time), Generation: name.generation, First: name.time}
}

// A resolved name has no symbolic links. since is when the job last made or replaced one of those that led to it.
type resolved struct {
	name  string
	since uint64
}

// resolve follows the links in an absolute path, as far as it exists.
func (t *Table) resolve(name string) resolved {
	if name = strings.TrimRight(name, "/"); name == "" {
		return resolved{name: "/"}
	}
	if known, ok := t.resolved[name]; ok {
		return known
	}
	folder, base := filepath.Split(name)
	above := t.resolve(folder)
	own := resolved{filepath.Join(above.name, base), above.since}
	// This ends a loop of links.
	t.resolved[name] = own
	if target, err := os.Readlink(own.name); err == nil {
		if !filepath.IsAbs(target) {
			target = above.name + "/" + target
		}
		for _, made := range t.taken[own.name] {
			own.since = max(own.since, made.Last)
		}
		end := t.resolve(target)
		t.resolved[name] = resolved{end.name, max(own.since, end.since)}
	}
	return t.resolved[name]
}

// Describe adds the mount and file system to a name. Where the engine has not told them, they come from the
// tracer's own mounts.
func (t *Table) Describe(name string) profile.File {
	var where storage
	if stored, ok := t.stored[name]; ok {
		where = stored.Value()
	}
	told := profile.File{Name: name, Mount: where.mount, FSType: where.fsType, BlockSize: where.blockSize}
	// Only the list of mounts says which FUSE file system it is.
	if told.FSType != "" && told.FSType != "fuse" {
		return told
	}
	if t.mounts == nil {
		mounts, _ := procfs.GetMounts() // Without them the mount stays unknown.
		for _, mount := range mounts {
			t.mounts = append(
				t.mounts,
				profile.File{Mount: unescapeMount.Replace(mount.MountPoint), FSType: mount.FSType},
			)
		}
	}
	var file profile.File
	for _, mount := range t.mounts {
		rest, inside := strings.CutPrefix(name, mount.Mount)
		if inside && (mount.Mount == "/" || rest == "" || rest[0] == '/') && len(mount.Mount) >= len(file.Mount) {
			file = mount
		}
	}
	if told.FSType != "" && told.Mount != file.Mount {
		return told
	}
	file.Name, file.BlockSize = name, where.blockSize
	return file
}

var unescapeMount = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
