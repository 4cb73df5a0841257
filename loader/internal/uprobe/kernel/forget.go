package kernel

import "iotrace/loader/internal/records"

// ForgetSeen undoes MarkSeen for all files with an inode number, as a file's device can differ from what stat says.
func (k *Kernel) ForgetSeen(inode uint64) {
	seen := k.collection.Maps["seen_files"]
	// A file that stays is still told from its new contents by its size and time.
	_ = each(seen, func(file *records.FileIdentity, _ *uint8) {
		if file.Inode == inode {
			_ = seen.Delete(file)
		}
	})
}
