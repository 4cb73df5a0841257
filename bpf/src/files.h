/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Descriptors are looked up in the kernel's own table at each use, so dup, fork,
 * exec and files opened before tracing began need no following. */
#pragma once

#include "names.h"

enum { MAX_COMPONENTS = 192, MAX_COMPONENT = 256, CURRENT_FOLDER = -100 };

struct descriptor {
    u64 file, inode;
    u64 name, block_size;
    /* Where the last read and the last write ended. */
    s64 next_read, next_write;
};

HASH_MAP(descriptors, struct handle_key, struct descriptor, 1 << 17);

INLINE struct file *file_of(s32 descriptor) {
    struct fdtable *table = current_task()->files->fdt;
    struct file *file = 0;
    if ((u32)descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

INLINE struct mount *mount_of(struct vfsmount *inner) {
    return (void *)inner - bpf_core_field_offset(struct mount, mnt);
}

/* Takes one step towards the process's root. Returns whether there are more. */
GLOBAL int walk_up(struct thread *thread) {
    if (!thread) return false;
    struct name_note *name = &thread->scratch.name;
    struct dentry *dentry = (void *)thread->walk_dentry;
    struct mount *mount = (void *)thread->walk_mount;
    struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
    if (dentry == BPF_CORE_READ(fs, root.dentry) && mount == mount_of(BPF_CORE_READ(fs, root.mnt))) return false;
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        if (!name->head.below_mount) name->head.below_mount = name->head.id + 1;
        thread->walk_dentry = (u64)BPF_CORE_READ(mount, mnt_mountpoint);
        thread->walk_mount = (u64)BPF_CORE_READ(mount, mnt_parent);
        return thread->walk_mount != (u64)mount;
    }
    u64 length = name->head.length;
    pin(length);
    if (length > MAX_NAME) return false;
    long size = bpf_probe_read_kernel_str(&name->text[length], MAX_COMPONENT, BPF_CORE_READ(dentry, d_name.name));
    if (size > 0) name->head.length += size;
    u64 *tops = thread->walk_tops;
    tops[2] = tops[1], tops[1] = tops[0], tops[0] = 0;
    bpf_probe_read_kernel_str(tops, sizeof *tops, &name->text[length]);
    /* Until the name is hashed, its id counts the components. */
    name->head.id++;
    thread->walk_dentry = (u64)BPF_CORE_READ(dentry, d_parent);
    return thread->walk_dentry != (u64)dentry;
}

INLINE bool is_word(u64 word, const char text[8]) { return word == *(const u64 *)text; }

INLINE bool is_system_file(const u64 *tops) {
    return is_word(tops[0], "etc\0\0\0\0") ||
           (is_word(tops[0], "usr\0\0\0\0") && (is_word(tops[2], "zoneinf") || is_word(tops[2], "locale\0")));
}

GLOBAL u64 name_path(struct thread *thread, u64 dentry, u64 vfsmount) {
    if (!thread) return NAME_NONE;
    struct name_note *name = &thread->scratch.name;
    struct inode *inode = BPF_CORE_READ((struct dentry *)dentry, d_inode);
    struct super_block *super = BPF_CORE_READ(inode, i_sb);
    /* The parent only keeps equal names on different file systems apart. */
    name->head = (struct name_head){.form = FORM_KERNEL_PATH, .parent = BPF_CORE_READ(super, s_dev)};
    name->head.block_size = 1U << BPF_CORE_READ(inode, i_blkbits);
    bpf_probe_read_kernel_str(name->head.file_system, sizeof name->head.file_system,
                              BPF_CORE_READ(super, s_type, name));
    thread->walk_dentry = dentry;
    thread->walk_mount = (u64)mount_of((void *)vfsmount);
    __builtin_memset(thread->walk_tops, 0, sizeof thread->walk_tops);
    int steps = 0;
    while (steps < MAX_COMPONENTS && walk_up(thread)) steps++;
    if (steps < MAX_COMPONENTS && name->head.length <= MAX_NAME)
        return publish_name(name, is_system_file(thread->walk_tops) ? NAME_SYSTEM : 0);
    lose(LOSS_NAMES);
    return NAME_FOLDED;
}

INLINE u64 name_file(struct thread *thread, struct file *file) {
    return name_path(thread, (u64)BPF_CORE_READ(file, f_path.dentry), (u64)BPF_CORE_READ(file, f_path.mnt));
}

GLOBAL int is_stored(u64 inode_address) {
    enum { TYPE_MASK = 0170000, REGULAR = 0100000, FOLDER = 0040000, BLOCK_DEVICE = 0060000 };
    struct inode *inode = (void *)inode_address;
    u32 type = BPF_CORE_READ(inode, i_mode) & TYPE_MASK;
    if (type != REGULAR && type != FOLDER && type != BLOCK_DEVICE) return false;
    switch ((u32)BPF_CORE_READ(inode, i_sb, s_magic)) {
    case 0x9fa0:     /* proc */
    case 0x62656572: /* sysfs */
    case 0x27e0eb:   /* cgroup */
    case 0x63677270: /* cgroup2 */
    case 0x64626720: /* debugfs */
    case 0x74726163: /* tracefs */
    case 0x09041934: /* anon_inodefs */
    case 0x50494446: /* pidfs */
    case 0x6e736673: /* nsfs */
    case 0xf97cff8c: /* selinuxfs */
        return false;
    }
    return true;
}

INLINE struct handle_key descriptor_key(const struct thread *thread, s32 descriptor) {
    return (struct handle_key){thread->account.process, HANDLES_DESCRIPTOR, descriptor};
}

/* Names a descriptor's file, or returns NAME_IGNORED. With `known_only`, it also
 * does so for a file that the program has not used before. */
GLOBAL u64 name_descriptor(struct thread *thread, s32 number, int known_only) {
    if (!thread) return NAME_IGNORED;
    struct file *file = file_of(number);
    if (!file) return NAME_IGNORED;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct memo *memo = &thread->memos[HANDLES_DESCRIPTOR];
    u64 changes = *changes_of(thread) << 32 | (u32)number;
    if (memo->changes == changes && memo->value == (u64)file && memo->object == (u64)inode) return memo->file;
    struct handle_key key = descriptor_key(thread, number);
    struct descriptor *known = map_lookup(&descriptors, &key);
    if (known && known->file == (u64)file && known->inode == (u64)inode) {
        *memo = (struct memo){changes, (u64)file, known->name, (u64)inode};
        return known->name;
    }
    if (known_only) return NAME_IGNORED;
    struct descriptor fresh = {.file = (u64)file, .inode = (u64)inode, .name = NAME_IGNORED};
    if (keeps_all_files || is_stored((u64)inode)) {
        fresh.name = name_file(thread, file);
        fresh.block_size = thread->scratch.name.head.block_size;
    }
    if (map_set(&descriptors, &key, &fresh)) lose(LOSS_HANDLES);
    return fresh.name;
}

INLINE void forget_descriptor(const struct thread *thread, s32 number) {
    struct handle_key key = descriptor_key(thread, number);
    if (!map_delete(&descriptors, &key)) add(*changes_of(thread), 1);
}

/* Names the path at `address`, which may be relative to the descriptor `folder`. */
INLINE u64 name_argument(struct thread *thread, u64 address, s32 folder, u64 form) {
    char start[8] = {0};
    if (address && read_user_string(start, sizeof start, address) <= 0) return NAME_UNREADABLE;
    u64 parent = NAME_NONE;
    if (start[0] == '/') {
        bool virtual = !__builtin_memcmp(start, "/proc/", 6) || !__builtin_memcmp(start, "/sys/", 5);
        if (virtual && form == FORM_SYSCALL_ARGUMENT && !keeps_all_files) return NAME_IGNORED;
    } else if (folder == CURRENT_FOLDER) {
        struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
        parent = name_path(thread, (u64)BPF_CORE_READ(fs, pwd.dentry), (u64)BPF_CORE_READ(fs, pwd.mnt));
    } else {
        parent = name_descriptor(thread, folder, false);
    }
    if (!start[0] || parent == NAME_IGNORED) return parent;
    return name_string(&thread->scratch.name, address, form, parent);
}

/* Places the top frame's finished transfer against the descriptor's last one. */
INLINE void classify_access(const struct thread *thread, struct frame *frame, bool writes) {
    struct handle_key key = descriptor_key(thread, frame->handle);
    struct descriptor *descriptor = map_lookup(&descriptors, &key);
    if (!descriptor || frame->offset < 0) return;
    s64 *next = writes ? &descriptor->next_write : &descriptor->next_read;
    if (frame->offset >= *next) frame->state |= FRAME_SEQUENTIAL;
    if (frame->offset == *next) frame->state |= FRAME_CONSECUTIVE;
    if (!(frame->offset & (descriptor->block_size - 1))) frame->state |= FRAME_ALIGNED;
    *next = frame->offset + frame->bytes;
}
