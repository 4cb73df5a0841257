/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the process's descriptors stand for. The kernel is asked once for each, and the hooks on system calls keep
 * the answers true, as a further system call for each transfer would cost more than all the rest. */
#pragma once

#include "descriptors.h"

struct open_file {
    /* Its name is NAME_NONE until the kernel has been asked. */
    struct descriptor descriptor;
    /* The position is followed here only while nothing else can move it: the process opened the file itself, not for
     * appending, and has neither duplicated the descriptor nor forked since. `forks` is then up to date. */
    u64 forks;
    s64 position;
};

enum { FILES_PER_CHUNK = 256, FILE_CHUNKS = 4096 };

static struct open_file *file_chunks[FILE_CHUNKS];
static u64 forks = 1;

INLINE struct open_file *known_file(u32 number) {
    struct open_file *chunk = number < FILES_PER_CHUNK * FILE_CHUNKS ? file_chunks[number / FILES_PER_CHUNK] : 0;
    return chunk ? &chunk[number % FILES_PER_CHUNK] : 0;
}

INLINE struct descriptor *find_descriptor(const struct thread *thread __attribute__((unused)), s32 number) {
    struct open_file *file = known_file(number);
    return file && file->descriptor.name ? &file->descriptor : 0;
}

INLINE void forget_descriptor(const struct thread *thread __attribute__((unused)), s32 number) {
    struct open_file *file = known_file(number);
    if (file) *file = (struct open_file){0};
}

static void forget_descriptors(u32 first, u32 last) {
    for (u32 number = first; number <= last && number < FILES_PER_CHUNK * FILE_CHUNKS; number++) {
        if (!known_file(number)) number |= FILES_PER_CHUNK - 1;
        forget_descriptor(0, number);
    }
}

INLINE void stop_following_position(s32 number) {
    struct open_file *file = known_file(number);
    if (file) file->forks = 0;
}

INLINE s64 descriptor_position(s32 number __attribute__((unused)), bool writes __attribute__((unused))) { return -1; }

/* Returns where a transfer at the descriptor's own position, which has just moved some bytes, began. */
INLINE s64 position_before(s32 number, s64 moved) {
    enum { SEEK_CUR = 1 };
    struct open_file *file = known_file(number);
    if (file && file->forks == forks) return __sync_fetch_and_add(&file->position, moved);
    s64 position = sys(SYS_LSEEK, number, 0, SEEK_CUR);
    return position < moved ? -1 : position - moved;
}

static void reverse(u8 *first, u8 *end) {
    for (u8 kept; first < --end; first++) kept = *first, *first = *end, *end = kept;
}

/* Names the absolute path of `length` bytes that is in the scratch space. */
static u64 name_real_path(struct thread *thread, u64 length, u32 block_size) {
    struct name_note *name = &thread->scratch.name;
    u64 tops[3] = {0};
    for (u64 at = 0, depth = 0, start = 0; at < length && depth <= 3; at++) {
        if (name->text[at] == '/')
            depth++, start = at + 1;
        else if (at - start < 7)
            tops[depth - 1] |= (u64)name->text[at] << 8 * (at - start);
    }
    if (length == 1) length = 0;
    /* Notes spell a path as the kernel walks it: from the leaf up. */
    reverse(name->text, name->text + length);
    for (u8 *start = name->text, *at = start; at < name->text + length; at++) {
        if (*at != '/') continue;
        reverse(start, at);
        *at = 0, start = at + 1;
    }
    name->head = (struct name_head){.form = FORM_KERNEL_PATH, .length = length, .block_size = block_size};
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

/* A plain fstat can ask a parallel file system's servers for the file's size, so statx comes first. */
static struct file_facts ask_about(struct thread *thread, s32 number) {
    enum { DONT_SYNC = 0x4000, TYPE_LINKS_AND_INODE = 0x105, TYPE_MASK = 0170000, REGULAR = 0100000 };
    enum { NO_DUMP = 0x40 };
    u32 *words = (u32 *)thread->scratch.name.text;
    if (!sys(SYS_STATX, number, "", AT_EMPTY_PATH | DONT_SYNC, TYPE_LINKS_AND_INODE, words)) {
        /* Asking for the file system's type would be a request to its servers. Local ones support this attribute. */
        bool is_local = (words[7] & TYPE_MASK) != REGULAR || (words[1] <= PAGE && (words[14] & NO_DUMP));
        return (struct file_facts){words[7] & TYPE_MASK, words[1], !words[4], is_local ? 0 : ((u64 *)words)[4]};
    }
    if (sys(SYS_FSTAT, number, words)) return (struct file_facts){0};
    u64 inode_number = words[14] > PAGE ? ((u64 *)words)[1] : 0;
    return (struct file_facts){words[NUMBER(6, 4)] & TYPE_MASK, words[14], !words[NUMBER(4, 5)], inode_number};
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

static u64 name_open_file(struct thread *thread, s32 number, struct file_facts facts) {
    enum { PIPE = 0010000, FOLDER = 0040000, BLOCK_DEVICE = 0060000, REGULAR = 0100000, SOCKET = 0140000 };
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
    return name_real_path(thread, length, facts.block_size);
}

/* The dynamic loader's code. Only its reads are patched, so that they are counted. */
static struct {
    u64 start, end;
} loader;

INLINE u64 real_address(u64 pc);

static __attribute__((noinline)) u64 learn_descriptor(struct thread *thread, u32 number) {
    /* No hook would see the loader close this descriptor. */
    bool is_syscall = function_row(top_frame(thread)->function)->flags & FLAG_SYSCALL;
    if (is_syscall && real_address(thread->entry.pc) - loader.start < loader.end - loader.start) return NAME_IGNORED;
    struct file_facts facts = ask_about(thread, number);
    if (!facts.block_size) return NAME_IGNORED;
    u64 name = name_open_file(thread, number, facts);
    if (!known_file(number) && number < FILES_PER_CHUNK * FILE_CHUNKS)
        swap_if(file_chunks[number / FILES_PER_CHUNK], 0, allocate(FILES_PER_CHUNK * sizeof(struct open_file)));
    struct open_file *file = known_file(number);
    if (file)
        file->descriptor =
            (struct descriptor){.name = name, .block_size = facts.block_size, .inode_number = facts.inode_number};
    else
        lose(LOSS_HANDLES);
    return name;
}

INLINE u64 name_descriptor(struct thread *thread, s32 number, int known_only) {
    const struct open_file *file = known_file(number);
    u64 name = file ? file->descriptor.name : NAME_NONE;
    return likely(name) ? name : known_only || number < 0 ? NAME_IGNORED : learn_descriptor(thread, number);
}
