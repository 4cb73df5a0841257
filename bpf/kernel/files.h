/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Descriptors are looked up in the kernel's own table at each use, so dup, fork,
 * exec and files opened before tracing began need no following. */
#pragma once

#include "descriptors.h"

enum { MAX_COMPONENTS = 192, COMPONENT_BATCH = 16, MAX_COMPONENT = 256, OPEN_FOR_APPENDING = 02000 };

HASH_MAP(descriptors, struct handle_key, struct descriptor, 1 << 17);

/* The verifier searches the kernel's types each time that it follows a pointer from the task, so this stands once. */
GLOBAL u64 file_address_of(u32 descriptor) {
    struct fdtable *table = current_task()->files->fdt;
    u64 file = 0;
    if (descriptor < table->max_fds) bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

INLINE struct file *file_of(s32 descriptor) { return (void *)file_address_of(descriptor); }

INLINE struct mount *mount_of(struct vfsmount *inner) {
    return (void *)inner - bpf_core_field_offset(struct mount, mnt);
}

/* Takes one step towards the process's root. Returns whether there are more. */
GLOBAL int walk_up(struct thread *thread) {
    if (!thread) return false;
    struct name_note *name = &thread->scratch.name;
    struct dentry *dentry = (void *)thread->context.walk_dentry;
    struct mount *mount = (void *)thread->context.walk_mount;
    struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
    if (dentry == BPF_CORE_READ(fs, root.dentry) && mount == mount_of(BPF_CORE_READ(fs, root.mnt))) return false;
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        if (!name->head.below_mount) name->head.below_mount = name->head.id + 1;
        thread->context.walk_dentry = (u64)BPF_CORE_READ(mount, mnt_mountpoint);
        thread->context.walk_mount = (u64)BPF_CORE_READ(mount, mnt_parent);
        return thread->context.walk_mount != (u64)mount;
    }
    u64 length = name->head.length;
    pin(length);
    if (length > MAX_NAME) return false;
    long size = bpf_probe_read_kernel_str(&name->text[length], MAX_COMPONENT, BPF_CORE_READ(dentry, d_name.name));
    if (size > 0) name->head.length += size;
    u64 *tops = thread->context.walk_tops;
    tops[2] = tops[1], tops[1] = tops[0], tops[0] = 0;
    bpf_probe_read_kernel_str(tops, sizeof *tops, &name->text[length]);
    /* Until the name is hashed, its id counts the components. */
    name->head.id++;
    thread->context.walk_dentry = (u64)BPF_CORE_READ(dentry, d_parent);
    return thread->context.walk_dentry != (u64)dentry;
}

GLOBAL int walk_batch(struct thread *thread) {
    for (int i = 0; i < COMPONENT_BATCH; i++)
        if (!walk_up(thread)) return false;
    return true;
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
    thread->context.walk_dentry = dentry;
    thread->context.walk_mount = (u64)mount_of((void *)vfsmount);
    __builtin_memset(thread->context.walk_tops, 0, sizeof thread->context.walk_tops);
    int steps = 0;
    while (steps < MAX_COMPONENTS && walk_batch(thread)) steps += COMPONENT_BATCH;
    if (steps < MAX_COMPONENTS && name->head.length <= MAX_NAME) return publish_path(name, thread->context.walk_tops);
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

/* Elsewhere st_blksize can differ from the inode's block size, as it does on Lustre. */
INLINE bool is_local(struct inode *inode) {
    switch ((u32)BPF_CORE_READ(inode, i_sb, s_magic)) {
    case 0xef53:     /* ext4 */
    case 0x58465342: /* xfs */
    case 0x9123683e: /* btrfs */
    case 0x01021994: /* tmpfs */
    case 0x73717368: /* squashfs */
        return true;
    }
    return !is_stored((u64)inode);
}

INLINE struct handle_key descriptor_key(const struct thread *thread, s32 descriptor) {
    return (struct handle_key){thread->account.process, HANDLES_DESCRIPTOR, descriptor};
}

INLINE u64 name_open_file(struct thread *thread, s32 number, struct file *file, int known_only) {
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
        if (!is_local(inode)) fresh.inode_number = BPF_CORE_READ(inode, i_ino);
    }
    if (map_set(&descriptors, &key, &fresh)) lose(LOSS_HANDLES);
    return fresh.name;
}

GLOBAL u64 name_descriptor(struct thread *thread, s32 number, int known_only) {
    return thread ? name_open_file(thread, number, file_of(number), known_only) : NAME_IGNORED;
}

INLINE void forget_descriptor(const struct thread *thread, s32 number) {
    struct handle_key key = descriptor_key(thread, number);
    if (!map_delete(&descriptors, &key)) add(*changes_of(thread), 1);
}

INLINE struct descriptor *find_descriptor(const struct thread *thread, s32 number) {
    struct handle_key key = descriptor_key(thread, number);
    return map_lookup(&descriptors, &key);
}

INLINE s64 descriptor_position(s32 number, bool writes) {
    struct file *file = file_of(number);
    bool appends = writes && (BPF_CORE_READ(file, f_flags) & OPEN_FOR_APPENDING);
    return appends ? BPF_CORE_READ(file, f_inode, i_size) : BPF_CORE_READ(file, f_pos);
}

struct renames renames;

INLINE struct renames *shared_renames(void) { return &renames; }

INLINE u64 name_working_folder(struct thread *thread) {
    struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
    return name_path(thread, (u64)BPF_CORE_READ(fs, pwd.dentry), (u64)BPF_CORE_READ(fs, pwd.mnt));
}

/* How far the dynamic loader's code reaches from its base. 0 where it is also the C library. */
u64 loader_span;

INLINE bool is_in_dynamic_loader(const struct thread *thread, u64 ip) {
    return thread->context.loader_base && ip - thread->context.loader_base < loader_span;
}
