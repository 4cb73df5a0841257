/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Linux without a C library. The library needs no other, so that one build serves every process. */
#pragma once

#include "integers.h"

#define IMPORTED extern __attribute__((weak, visibility("default")))
#define INLINE static inline __attribute__((always_inline, unused))
#define COLD static __attribute__((noinline, cold, unused))
/* For a rare turn of a hook. It saves the registers itself, so that the usual way need not. */
#define SELDOM static __attribute__((noinline, cold, unused, preserve_most))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define acquire(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define publish(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define swap_if(place, expected, value) __sync_bool_compare_and_swap(&(place), expected, value)
/* Orders this thread's stores for its own signal handlers. */
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#if defined(__x86_64__)
#define NUMBER(amd64, arm64) amd64
enum { RETURN_ADDRESS_SIZE = 8, REGISTER_ARGS = 6 };

/* As amd64.S saves them. */
struct registers {
    u64 args[REGISTER_ARGS], ax, r10, r11, bp;
};

INLINE u64 *result_register(struct registers *r) { return &r->ax; }
INLINE u64 syscall_number(const struct registers *r) { return r->ax; }
INLINE u64 syscall_argument(const struct registers *r, int i) { return i == 3 ? r->r10 : r->args[i]; }
INLINE u64 ticks(void) { return __builtin_ia32_rdtsc(); }
/* Without vector registers, the compiler drops its own builtin for this. */
INLINE void prefetch(const void *address) { asm volatile("prefetcht0 (%0)" : : "r"(address)); }

INLINE s64 syscall6(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f) {
    register u64 r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}
#elif defined(__aarch64__)
#define NUMBER(amd64, arm64) arm64
enum { RETURN_ADDRESS_SIZE = 0, REGISTER_ARGS = 8 };

/* As arm64.S saves them. */
struct registers {
    u64 args[REGISTER_ARGS], x8;
};

INLINE u64 *result_register(struct registers *r) { return &r->args[0]; }
INLINE u64 syscall_number(const struct registers *r) { return r->x8; }
INLINE u64 syscall_argument(const struct registers *r, int i) { return r->args[i]; }
INLINE u64 ticks(void) { return __builtin_arm_rsr64("cntvct_el0"); }
INLINE void prefetch(const void *address) { __builtin_prefetch(address); }

INLINE s64 syscall6(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f) {
    register u64 x8 asm("x8") = number, x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c, x3 asm("x3") = d,
                    x4 asm("x4") = e, x5 asm("x5") = f;
    asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
#endif

#define PADDED_SYSCALL(number, a, b, c, d, e, f, ...)                                                                  \
    syscall6(number, (u64)(a), (u64)(b), (u64)(c), (u64)(d), (u64)(e), (u64)(f))
#define sys(...) PADDED_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* arm64 lacks the oldest calls. They get numbers there that no call has. */
enum {
    SYS_CHDIR = NUMBER(80, 49),
    SYS_CLOCK_GETTIME = NUMBER(228, 113),
    SYS_CLONE = NUMBER(56, 220),
    SYS_CLONE3 = 435,
    SYS_CLOSE = NUMBER(3, 57),
    SYS_CLOSE_RANGE = 436,
    SYS_CONNECT = NUMBER(42, 203),
    SYS_DUP = NUMBER(32, 23),
    SYS_DUP2 = NUMBER(33, 380),
    SYS_DUP3 = NUMBER(292, 24),
    SYS_EXECVE = NUMBER(59, 221),
    SYS_EXECVEAT = NUMBER(322, 281),
    SYS_EXIT = NUMBER(60, 93),
    SYS_EXIT_GROUP = NUMBER(231, 94),
    SYS_FCHDIR = NUMBER(81, 50),
    SYS_FCNTL = NUMBER(72, 25),
    SYS_FORK = NUMBER(57, 381),
    SYS_FSTAT = NUMBER(5, 80),
    SYS_GETCWD = NUMBER(79, 17),
    SYS_GETEUID = NUMBER(107, 175),
    SYS_GETRESGID = NUMBER(120, 150),
    SYS_GETRESUID = NUMBER(118, 148),
    SYS_GETPID = NUMBER(39, 172),
    SYS_GETSOCKOPT = NUMBER(55, 209),
    SYS_GETTID = NUMBER(186, 178),
    SYS_IO_URING_REGISTER = 427,
    SYS_IO_URING_SETUP = 425,
    SYS_LSEEK = NUMBER(8, 62),
    SYS_MADVISE = NUMBER(28, 233),
    SYS_MMAP = NUMBER(9, 222),
    SYS_MPROTECT = NUMBER(10, 226),
    SYS_MREMAP = NUMBER(25, 216),
    SYS_MUNMAP = NUMBER(11, 215),
    SYS_OPEN = NUMBER(2, 382),
    SYS_READ = NUMBER(0, 63),
    SYS_GETDENTS = NUMBER(217, 61),
    SYS_OPENAT = NUMBER(257, 56),
    SYS_PPOLL = NUMBER(271, 73),
    SYS_PRCTL = NUMBER(157, 167),
    SYS_PROCESS_VM_READV = NUMBER(310, 270),
    SYS_READLINKAT = NUMBER(267, 78),
    SYS_RECVMSG = NUMBER(47, 212),
    SYS_SCHED_YIELD = NUMBER(24, 124),
    SYS_SECCOMP = NUMBER(317, 277),
    SYS_SENDMSG = NUMBER(46, 211),
    SYS_SIGACTION = NUMBER(13, 134),
    SYS_SIGALTSTACK = NUMBER(131, 132),
    SYS_SIGPROCMASK = NUMBER(14, 135),
    SYS_SOCKET = NUMBER(41, 198),
    SYS_STATX = NUMBER(332, 291),
    SYS_UNSHARE = NUMBER(272, 97),
    SYS_VFORK = NUMBER(58, 383),
    SYS_WAIT4 = NUMBER(61, 260),
    SYS_WAITID = NUMBER(247, 95),
};

enum { E2BIG = 7, EAGAIN = 11, ENOMEM = 12, EBUSY = 16, EINVAL = 22 };
enum { AT_FDCWD = -100, AT_EMPTY_PATH = 0x1000, O_APPEND = 02000, O_CLOEXEC = 02000000, O_PATH = 010000000 };
enum { PROT_READ = 1, PROT_WRITE = 2, PROT_EXEC = 4, MAP_SHARED = 1, MAP_UNSHARED_ZEROS = 0x22 };
enum { CLOCK_MONOTONIC = 1, CLOCK_PROCESS_CPU = 2, CLOCK_THREAD_CPU = 3 };
enum { CACHE_LINE = 64, PAGE = 4096, MILLISECOND = 1000000, SECOND = 1000000000 };

INLINE bool is_error(s64 result) { return (u64)result > -4096ULL; }

INLINE u64 read_clock(int clock) {
    u64 time[2] = {0};
    sys(SYS_CLOCK_GETTIME, clock, time);
    return time[0] * SECOND + time[1];
}

/* Returns zeros, or null. */
INLINE void *map_memory(u64 size) {
    s64 address = sys(SYS_MMAP, 0, size, PROT_READ | PROT_WRITE, MAP_UNSHARED_ZEROS, -1);
    return is_error(address) ? 0 : (void *)address;
}

/* One call costs less than a fault on each page. Before Linux 5.14 these do nothing. */
enum { MADV_POPULATE_READ = 22, MADV_POPULATE_WRITE = 23 };

/* The kernel reads a signal mask before it checks what to do with it, so this call changes nothing. */
INLINE bool is_readable(u64 address) {
    return address >= PAGE && sys(SYS_SIGPROCMASK, -1, address & ~7ULL, 0, sizeof(u64)) == -EINVAL;
}

/* The compiler emits calls of these three. */
typedef __SIZE_TYPE__ size_t;
typedef u64 __attribute__((aligned(1), may_alias)) any_word;

__attribute__((no_builtin)) void *memcpy(void *to, const void *from, size_t size) {
    size_t at = 0;
    for (; at + sizeof(u64) <= size; at += sizeof(u64)) *(any_word *)(to + at) = *(any_word *)(from + at);
    for (; at < size; at++) ((u8 *)to)[at] = ((u8 *)from)[at];
    return to;
}

__attribute__((no_builtin)) void *memset(void *to, int byte, size_t size) {
    size_t at = 0;
    for (; at + sizeof(u64) <= size; at += sizeof(u64)) *(any_word *)(to + at) = (u8)byte * 0x0101010101010101ULL;
    for (; at < size; at++) ((u8 *)to)[at] = byte;
    return to;
}

__attribute__((no_builtin)) int memcmp(const void *a, const void *b, size_t size) {
    size_t at = 0;
    while (at + sizeof(u64) <= size && *(any_word *)(a + at) == *(any_word *)(b + at)) at += sizeof(u64);
    for (; at < size; at++)
        if (((u8 *)a)[at] != ((u8 *)b)[at]) return ((u8 *)a)[at] - ((u8 *)b)[at];
    return 0;
}

INLINE bool has_zero_byte(u64 word) { return (word - 0x0101010101010101) & ~word & 0x8080808080808080; }

INLINE u64 text_length(const char *text) {
    u64 length = 0;
    while (text[length]) length++;
    return length;
}

/* It reads no further than the first difference, as the text may end there. */
static bool has_prefix(const void *text, const char *prefix) {
    for (const char *at = text; *prefix; at++, prefix++)
        if (*at != *prefix) return false;
    return true;
}

/* Writes a number and the zero after it. */
INLINE void put_number(char *text, u32 number) {
    u32 digits = 1;
    for (u32 rest = number; rest >= 10; rest /= 10) digits++;
    for (text[digits] = 0; digits; number /= 10) text[--digits] = '0' + number % 10;
}

enum { SET_MASK = 2 };

/* Returns the mask that was in force. */
INLINE u64 block_signals(void) {
    u64 before = 0;
    sys(SYS_SIGPROCMASK, SET_MASK, &(u64){-1}, &before, sizeof(u64));
    return before;
}

INLINE void restore_signals(u64 mask) { sys(SYS_SIGPROCMASK, SET_MASK, &mask, 0, sizeof(u64)); }
