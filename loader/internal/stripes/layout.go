package stripes

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
)

// The numbers and sizes of Lustre's lustre_user.h.
const (
	attribute      = "lustre.lov"
	magicV1        = 0x0BD10BD0
	magicV3        = 0x0BD30BD0
	magicSpecific  = 0x0BD50BD0
	magicComposite = 0x0BD60BD0
	// The sizes of lov_user_md_v1, the pool's name in lov_user_md_v3, and lov_user_ost_data_v1.
	plainSize, poolSize, objectSize = 32, 16, 24
	// The sizes of lov_comp_md_v1 and lov_comp_md_entry_v1.
	compositeSize, entrySize = 32, 48
	patternReleased          = 0x80000000
	flagExtension            = 0x40
	// Counts from here on ask for a stripe on every target, or for several.
	firstRelativeCount = 0xffe0
	mostAttributeBytes = 1 << 16
)

// Lustre packs a layout little-endian, and both architectures are.
var order = binary.LittleEndian

// parse reads the value of lustre.lov. It returns nil for a foreign layout, and for one that makes no sense.
func parse(data []byte) *profile.Layout {
	if len(data) < compositeSize {
		return nil
	}
	if order.Uint32(data) != magicComposite {
		if only, ok := parsePlain(data, profile.Component{End: -1, Flags: profile.FlagInit}); ok {
			return &profile.Layout{Components: []profile.Component{only}}
		}
		return nil
	}
	entries := int(order.Uint16(data[14:]))
	if len(data) < compositeSize+entries*entrySize {
		return nil
	}
	layout := &profile.Layout{}
	for entry := range slices.Chunk(data[compositeSize:][:entries*entrySize], entrySize) {
		c := profile.Component{
			Mirror: int64(order.Uint32(entry) >> 16 & 0x7fff), Flags: order.Uint32(entry[4:]),
			Start: int64(order.Uint64(entry[8:])), End: max(int64(order.Uint64(entry[16:])), -1),
		}
		at, size := int(order.Uint32(entry[24:])), int(order.Uint32(entry[28:]))
		if c.Start < 0 || at+size > len(data) {
			return nil
		}
		// An extension only says how the component before it will grow. A foreign component is an archived copy.
		if c, ok := parsePlain(data[at:at+size], c); ok && c.Flags&flagExtension == 0 {
			layout.Components = append(layout.Components, c)
		}
	}
	if len(layout.Components) == 0 {
		return nil
	}
	return layout
}

// parsePlain completes a component from a lov_user_md.
func parsePlain(data []byte, c profile.Component) (_ profile.Component, ok bool) {
	if len(data) < plainSize {
		return c, false
	}
	objects := data[plainSize:]
	switch magic := order.Uint32(data); {
	case (magic == magicV3 || magic == magicSpecific) && len(objects) >= poolSize:
		c.Pool, objects = unix.ByteSliceToString(objects[:poolSize]), objects[poolSize:]
	case magic != magicV1:
		return c, false
	}
	c.Pattern, c.StripeSize = order.Uint32(data[4:]), int64(order.Uint32(data[24:]))
	if c.StripeCount = int64(order.Uint16(data[28:])); c.StripeCount >= firstRelativeCount {
		c.StripeCount -= math.MaxUint16 + 1
	}
	hasObjects := c.Flags&profile.FlagInit != 0 && c.Pattern&patternReleased == 0 && !c.OnMDT()
	if hasObjects && c.StripeCount > 0 && int64(len(objects)) >= c.StripeCount*objectSize {
		for object := range slices.Chunk(objects[:c.StripeCount*objectSize], objectSize) {
			c.Targets = append(c.Targets, int64(order.Uint32(object[20:])))
		}
	}
	return c, c.StripeSize >= profile.SmallestStripe
}

// A Place says where to find a file.
type Place struct {
	// Names are tried in turn.
	Names         []string
	Mount, FSType string
}

// isUniform is true if one file's answer holds for the whole mount. ZFS gives each file a block size of its own.
func (p Place) isUniform() bool {
	return p.FSType != "" && p.FSType != "lustre" && p.FSType != "zfs" && !strings.HasPrefix(p.FSType, "fuse")
}

// ask gives the Layout and BlockSize of the file with an inode.
func (p Place) ask(inode uint64) (file profile.File, found bool) {
	for _, name := range p.Names {
		if file, found = ask(name, inode); found {
			break
		}
	}
	return file, found
}

// ask neither opens the file on its servers nor asks for its size, which would take locks from the ranks.
func ask(name string, inode uint64) (file profile.File, found bool) {
	descriptor, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return file, false
	}
	defer unix.Close(descriptor)
	var status unix.Statx_t
	err = unix.Statx(descriptor, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &status)
	if err != nil || status.Ino != inode {
		return file, false
	}
	file.BlockSize = int64(status.Blksize)
	// Most layouts are short, and the kernel clears as much memory as it is offered.
	for _, room := range []int{1 << 10, mostAttributeBytes} {
		data := make([]byte, room)
		size, err := unix.Getxattr(fmt.Sprint("/proc/self/fd/", descriptor), attribute, data)
		if err == nil {
			file.Layout = parse(data[:size])
		}
		if !errors.Is(err, unix.ERANGE) {
			break
		}
	}
	return file, true
}

// IsLustreMounted is true if this node has a Lustre file system.
func IsLustreMounted() bool {
	mounts, _ := procfs.GetMounts() // Without them, layouts are only read a little later.
	return slices.ContainsFunc(mounts, func(m *procfs.MountInfo) bool { return profile.IsLustre(m.FSType) })
}
