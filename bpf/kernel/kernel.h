/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The few kernel constants and fields that the programs use. The loader finds
 * each field's real offset in the running kernel's BTF. */
#pragma once

#include "integers.h"

enum { MAP_TYPE_HASH = 1, MAP_TYPE_ARRAY = 2, MAP_TYPE_PERCPU_ARRAY = 6, MAP_TYPE_LRU_HASH = 9 };
enum { MAP_TYPE_ARRAY_OF_MAPS = 12, MAP_TYPE_RINGBUF = 27, MAP_NO_PREALLOC = 1, MAP_ANY = 0, MAP_NOEXIST = 1 };
enum { RING_AVAIL_DATA = 0, RING_NO_WAKEUP = 1, RING_FORCE_WAKEUP = 2 };

#if defined(__TARGET_ARCH_x86)
enum { RETURN_ADDRESS_SIZE = 8, REGISTER_ARGS = 6 };
struct registers {
    u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp;
};
#elif defined(__TARGET_ARCH_arm64)
enum { RETURN_ADDRESS_SIZE = 0, REGISTER_ARGS = 8 };
struct registers {
    u64 x[31], sp, ip, pstate;
};
#endif

struct tracepoint_args {
    u64 args[3];
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hlist_node {
    struct hlist_node *next;
};
struct hlist_head {
    struct hlist_node *first;
};
struct upid {
    int nr;
};
struct pid {
    unsigned int level;
    struct hlist_head tasks[4];
    struct upid numbers[1];
};
struct file_system_type {
    const char *name;
};
struct super_block {
    u32 s_dev;
    unsigned long s_magic;
    struct file_system_type *s_type;
};
struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
    unsigned long i_ino;
    s64 i_size;
    u8 i_blkbits;
    u32 i_mtime_nsec;
};
struct timespec64 {
    long tv_nsec;
};
struct inode___before_6_7 {
    struct timespec64 i_mtime;
};
struct inode___before_6_11 {
    struct timespec64 __i_mtime;
};
struct proc_inode {
    struct pid *pid;
    struct inode vfs_inode;
};
struct qstr {
    const unsigned char *name;
};
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};
struct vfsmount {
    struct dentry *mnt_root;
};
struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};
struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};
struct address_space {
    struct inode *host;
};
struct file {
    struct address_space *f_mapping;
    struct path f_path;
    struct inode *f_inode;
    s64 f_pos;
    unsigned int f_flags;
};
struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct fs_struct {
    struct path root, pwd;
};
struct xol_area {
    unsigned long vaddr;
};
struct uprobes_state {
    struct xol_area *xol_area;
};
struct mm_struct {
    unsigned long start_stack, arg_start, arg_end;
    unsigned long saved_auxv[2];
    struct file *exe_file;
    struct uprobes_state uprobes_state;
};
struct sigaction {
    void *sa_handler;
    unsigned long sa_flags;
};
struct k_sigaction {
    struct sigaction sa;
};
struct sighand_struct {
    struct k_sigaction action[64];
};
typedef struct {
    int counter;
} atomic_t;
typedef struct {
    unsigned long sig[1];
} sigset_t;
struct signal_struct {
    atomic_t live;
    unsigned int flags;
    struct pid *pids[4];
    u64 sum_sched_runtime;
};
struct sched_entity {
    u64 sum_exec_runtime;
};
struct task_io_accounting {
    u64 syscr, syscw;
};
typedef struct {
    u32 val;
} kuid_t;
struct cred {
    kuid_t uid, suid, euid;
};
struct linux_binprm {
    unsigned int interp_flags;
};
struct task_struct {
    const struct cred *real_cred;
    int pid, tgid, exit_code, pagefault_disabled;
    struct task_io_accounting ioac;
    struct sched_entity se;
    struct task_struct *parent, *group_leader;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct signal_struct *signal;
    struct sighand_struct *sighand;
    sigset_t blocked;
    struct uprobe_task *utask;
    struct pid *thread_pid;
    struct hlist_node pid_links[4];
    unsigned long sas_ss_sp, sas_ss_size;
};

#pragma clang attribute pop
