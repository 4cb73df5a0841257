/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asking the kernel for the real name and the kind of an open file. */
#pragma once

#include "descriptors.h"

/* Names the absolute path of `length` bytes that is in the scratch space. */
static u64 name_real_path(struct thread *thread, u64 length, u32 block_size) {
    struct name_note *name = &thread->scratch.name;
    u64 tops[3];
    for (u64 at = 1, depth = 0; depth < 3; depth++, at++) {
        u64 top = 0;
        for (u64 shift = 0; at < length && name->text[at] != '/'; at++, shift += 8)
            if (shift < 7 * 8) top |= (u64)name->text[at] << shift;
        tops[depth] = top;
    }
    name->head = (struct name_head){.form = FORM_REAL_PATH, .length = length, .block_size = block_size};
    return publish_path(name, tops);
}

/* Counts the calls that may have given the working folder another name. */
static u64 folder_changes;

INLINE u64 name_working_folder(struct thread *thread) {
    struct recorder *recorder = tls.current;
    if (recorder->folder && recorder->folder_changes == acquire(folder_changes)) return recorder->folder;
    recorder->folder_changes = acquire(folder_changes), recorder->folder = 0;
    s64 size = sys(SYS_GETCWD, thread->scratch.name.text, MAX_NAME);
    if (size > 0 && thread->scratch.name.text[0] == '/') return recorder->folder = name_real_path(thread, size - 1, 0);
    lose(LOSS_NAMES);
    return NAME_FOLDED;
}

struct file_facts {
    u32 type, block_size;
    bool is_deleted;
    /* This is 0 unless the file may have stripes. */
    u64 inode_number;
};

enum { TYPE_MASK = 0170000, PIPE = 0010000, FOLDER = 0040000, BLOCK_DEVICE = 0060000, REGULAR = 0100000 };
enum { SOCKET = 0140000 };

/* Gives zeros if it fails. It follows no last symbolic link, and asks no server. */
static struct file_facts ask_statx(struct thread *thread, s32 number, const char *path) {
    enum { NO_FOLLOW = 0x100, NO_AUTOMOUNT = 0x800, DONT_SYNC = 0x4000, TYPE_LINKS_AND_INODE = 0x105, NO_DUMP = 0x40 };
    u32 *words = (u32 *)thread->scratch.name.text;
    if (sys(SYS_STATX, number, path, AT_EMPTY_PATH | NO_FOLLOW | NO_AUTOMOUNT | DONT_SYNC, TYPE_LINKS_AND_INODE, words))
        return (struct file_facts){0};
    /* Asking for the file system's type would be a request to its servers. Local ones support this attribute. */
    bool is_local = (words[7] & TYPE_MASK) != REGULAR || (words[1] <= PAGE && (words[14] & NO_DUMP));
    return (struct file_facts){words[7] & TYPE_MASK, words[1], !words[4], is_local ? 0 : ((u64 *)words)[4]};
}

/* A plain fstat can ask a parallel file system's servers for the file's size, so statx comes first. */
static struct file_facts ask_about(struct thread *thread, s32 number) {
    struct file_facts facts = ask_statx(thread, number, "");
    u32 *words = (u32 *)thread->scratch.name.text;
    if (facts.block_size || sys(SYS_FSTAT, number, words)) return facts;
    u64 inode_number = words[14] > PAGE ? ((u64 *)words)[1] : 0;
    return (struct file_facts){words[NUMBER(6, 4)] & TYPE_MASK, words[14], !words[NUMBER(4, 5)], inode_number};
}

INLINE bool is_local_file(struct file_facts facts) { return facts.type == REGULAR && !facts.inode_number; }

/* The path by which the top frame's system call has just opened a file, or no text. Its folder is `given` bytes. */
struct opened_path {
    const char *text;
    u64 length, given;
    bool is_no_link;
};

static struct opened_path opened_path(struct thread *thread) {
    const struct frame *frame = top_frame(thread);
    u64 number = tls.current->syscall - 1;
    if (number != SYS_OPEN && (number != SYS_OPENAT || (s32)frame->handle != AT_FDCWD)) return (struct opened_path){0};
    struct opened_path path = {.text = (char *)frame->name};
    while (path.text[0] == '.' && path.text[1] == '/' && path.text[2] != '/') path.text += 2;
    path.given = path.length = text_length(path.text);
    while (path.given && path.text[path.given - 1] != '/') path.given--;
    return path;
}

/* A path that its file's real name does not end with may hold a link, which anyone could point elsewhere. */
static void remember_folder(struct opened_path path, const u8 *real, u64 length) {
    struct opened_folder *folder = &tls.current->opened_folder;
    u64 folder_length = length - (path.length - path.given);
    if (length < path.length || folder_length - 1 >= sizeof folder->text || real[folder_length - 1] != '/' ||
        memcmp(real + length - path.length, path.text, path.length))
        return;
    folder->length = folder_length, folder->given = path.given, folder->folder_changes = acquire(folder_changes);
    folder->is_proved = path.is_no_link;
    memcpy(folder->text, real, folder_length);
}

/* Reading a descriptor's link takes as long as opening a local file. So where the last such file was in the same
 * folder, it is enough to see that this one is no link. Returns NAME_NONE otherwise. */
static u64 name_in_same_folder(struct thread *thread, struct opened_path *path, struct file_facts *facts) {
    const struct opened_folder *folder = &tls.current->opened_folder;
    u64 leaf = path->length - path->given;
    if (!path->text || !folder->length || folder->given != path->given || folder->length + leaf >= MAX_NAME ||
        folder->folder_changes != acquire(folder_changes) ||
        memcmp(folder->text + folder->length - path->given, path->text, path->given))
        return NAME_NONE;
    path->is_no_link = is_local_file(*facts = ask_statx(thread, AT_FDCWD, path->text));
    if (!path->is_no_link || !folder->is_proved) return NAME_NONE;
    memcpy(thread->scratch.name.text, folder->text, folder->length);
    memcpy(thread->scratch.name.text + folder->length, path->text + path->given, leaf);
    return name_real_path(thread, folder->length + leaf, facts->block_size);
}

static s64 read_descriptor_link(s32 number, u8 *text) {
    char link[40] = "/proc/self/fd/", own_link[40] = "/proc/thread-self/fd/";
    put_number(link + text_length(link), number);
    s64 length = sys(SYS_READLINKAT, AT_FDCWD, link, text, MAX_NAME);
    if (length > 0) return length;
    /* The first folder is empty once the main thread has ended. */
    put_number(own_link + text_length(own_link), number);
    return sys(SYS_READLINKAT, AT_FDCWD, own_link, text, MAX_NAME);
}

/* A network file system can drop its cached entry for a file that is open, as when two ranks create it at once. The
 * kernel then calls the file deleted, like one that really has that word in its name. */
static bool is_missing(u8 *path, u64 length) {
    enum { NO_SUCH_FILE = -2 };
    path[length] = 0;
    return sys(SYS_READLINKAT, AT_FDCWD, path, &(u8){0}, 1) == NO_SUCH_FILE;
}

static u64 name_open_file(struct thread *thread, s32 number, struct file_facts facts, struct opened_path path) {
    static const char deleted[] = " (deleted)";
    bool is_stored = facts.type == REGULAR || facts.type == FOLDER || facts.type == BLOCK_DEVICE;
    if (!is_stored && !keeps_all_files) return NAME_IGNORED;
    struct name_note *name = &thread->scratch.name;
    s64 length = read_descriptor_link(number, name->text);
    if (length <= 0 || length == MAX_NAME) return lose(LOSS_NAMES), NAME_FOLDED;
    name->text[length] = '/';
    bool is_virtual = name->text[0] != '/' || has_prefix(name->text, "/proc/") || has_prefix(name->text, "/sys/");
    if (is_virtual && !keeps_all_files) return NAME_IGNORED;
    if (name->text[0] != '/') {
        const char *kind = facts.type == PIPE ? "pipefs" : facts.type == SOCKET ? "sockfs" : "anon_inodefs";
        name->head = (struct name_head){.form = FORM_KERNEL_PATH, .parent = facts.type + 1};
        memcpy(name->head.file_system, kind, text_length(kind));
        return publish_name(name, 0);
    }
    if (length >= (s64)sizeof deleted && has_prefix(name->text + length + 1 - sizeof deleted, deleted) &&
        (facts.is_deleted || is_missing(name->text, length)))
        length -= sizeof deleted - 1;
    if (path.text && is_local_file(facts)) remember_folder(path, name->text, length);
    return name_real_path(thread, length, facts.block_size);
}
