package names

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// romioPrefix lets a program choose ROMIO's driver, and is no part of the name.
var romioPrefix = regexp.MustCompile(`^(?i:ufs|nfs|lustre|gpfs|bglockless|panfs|pvfs2|xfs|daos|ime|quobyte|testfs):`)

// file returns a file's absolute name, spelled as the kernel spells it so that all layers agree.
func (t *Table) file(id uint64) string {
	name, placeholder, ok := t.lookup(id)
	if !ok || name.form == records.FormKernelPath {
		return cmp.Or(name.text, placeholder)
	}
	text := name.text
	if name.form == records.FormLibraryArgument {
		text = romioPrefix.ReplaceAllString(text, "")
	}
	if !filepath.IsAbs(text) {
		folder := t.file(name.parent)
		if !filepath.IsAbs(folder) {
			return folder
		}
		text = strings.TrimSuffix(folder, "/") + "/" + text
	}
	if _, known := t.stored[text]; known {
		return filepath.Clean(text)
	}
	// A system call such as unlink acts on a link itself, but a library opens its target.
	if name.form == records.FormLibraryArgument {
		if target, err := filepath.EvalSymlinks(text); err == nil {
			return target
		}
	}
	folder, base := filepath.Split(text)
	return filepath.Join(t.realFolder(folder), base)
}

// Use names a file, and says when that name was first used.
func (t *Table) Use(id uint64) FileUse {
	return FileUse{Name: t.file(id), Generation: t.entries[id].generation, First: t.entries[id].time}
}

func (t *Table) realFolder(folder string) string {
	target, ok := t.folders[folder]
	if !ok {
		var err error
		if target, err = filepath.EvalSymlinks(folder); err != nil {
			target = folder
		}
		t.folders[folder] = target
	}
	return target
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
