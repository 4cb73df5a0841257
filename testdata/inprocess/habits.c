/* Things that programs do with the C library, and that a tracer inside them must neither change nor miscount. It builds
 * with old and new glibc and with musl. Each habit prints what it saw, and writes single bytes to files named after it.
 * Usage: habits HABIT... */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char *program;

static int create(const char *name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644); }

static void put(int file) {
    if (write(file, "x", 1) != 1) abort();
}

static void put_into(const char *name, int bytes) {
    int file = create(name);
    while (bytes--) put(file);
    close(file);
}

/* The environment, what follows it on the stack, the descriptors and the signal mask. */
static void surroundings(void) {
    char **entry = environ;
    for (; *entry; entry++) puts(*entry);
    unsigned long *auxiliary = (unsigned long *)(entry + 1);
    while (auxiliary[0] && auxiliary[0] != AT_PAGESZ) auxiliary += 2;
    printf("page size %lu\n", auxiliary[1]);
    for (int file = 0; file < 1024; file++)
        if (fcntl(file, F_GETFD) >= 0) printf("descriptor %d\n", file);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("blocks SIGTERM %d\n", sigismember(&blocked, SIGTERM));
}

static void bad_arguments(void) {
    char *gone = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct stat facts;
    strcpy(gone, "absent");
#define SHOW(call) (errno = 0, result = (long)(call), printf("%s: %ld, errno %d\n", #call, result, errno))
    long result;
    char *arguments[] = {program, NULL};
    SHOW(stat(gone, &facts));
    mprotect(gone, 4096, PROT_NONE);
    SHOW(stat(gone, &facts));
    SHOW(open(gone, O_RDONLY));
    SHOW(syscall(SYS_openat, AT_FDCWD, NULL, O_RDONLY));
    SHOW(write(-1, "x", 1));
    SHOW(write(1 << 30, "x", 1));
    SHOW(execve(gone, arguments, environ));
    SHOW(execve(program, arguments, (char **)gone));
    SHOW(syscall(SYS_execve, program, arguments, 8));
    SHOW(execve("/", arguments, environ));
    int file = create("bad_arguments");
    SHOW(syscall(SYS_writev, file, gone, 3));
    errno = EDOM;
    put(file);
    printf("errno after success %d\n", errno);
    close(file);
}

/* More arguments than registers, of both kinds. */
static void many_arguments(void) {
    int n[14];
    double x, y;
    FILE *stream = fopen("many_arguments", "w+");
    fprintf(stream, "%d %d %d %d %d %d %d %d %d %d %d %d %d %d %g %g\n", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
            0.5, 0.25);
    rewind(stream);
    int got = fscanf(stream, "%d %d %d %d %d %d %d %d %d %d %d %d %d %d %lg %lg", n, n + 1, n + 2, n + 3, n + 4, n + 5,
                     n + 6, n + 7, n + 8, n + 9, n + 10, n + 11, n + 12, n + 13, &x, &y);
    printf("%d: %d %d %g %g\n", got, n[0], n[13], x, y);
    fclose(stream);
}

enum { SIGNALS = 500 };
static volatile int handled, handler_file;
static sigjmp_buf out;

static void write_in_handler(int signal) {
    if (handled < SIGNALS) put(handler_file), handled++;
}

static void jump_from_handler(int signal) { siglongjmp(out, 1); }

static void tick(void (*handler)(int), int flags) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags | SA_RESTART}, NULL);
    struct timeval period = {0, handler == SIG_IGN ? 0 : 200};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

/* The file "interrupted" is as long as the number of writes to it. */
static void io_in_handlers(void) {
    static char stack[16 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    int file = create("interrupted");
    handler_file = create("io_in_handlers");
    tick(write_in_handler, 0);
    while (handled < SIGNALS / 2) put(file);
    tick(write_in_handler, SA_ONSTACK);
    while (handled < SIGNALS) put(file);
    tick(SIG_IGN, 0);
}

/* The signals come at any instruction of a library call's hooks. */
static void handlers_in_streams(void) {
    FILE *stream = fopen("handlers_in_streams", "w");
    handled = 0, handler_file = create("io_in_handlers");
    tick(write_in_handler, 0);
    while (handled < SIGNALS / 2) fputc('x', stream);
    /* This stack lies above the calls that are interrupted, and the kernel forgets it while a handler is on it. */
    char stack[64 << 10];
    const int disarms = 1U << 31;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack, .ss_flags = disarms}, NULL);
    tick(write_in_handler, SA_ONSTACK);
    while (handled < SIGNALS) fputc('x', stream);
    tick(SIG_IGN, 0);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    fclose(stream);
}

static void jumps_from_handlers(void) {
    static volatile int jumps;
    int file = create("abandoned");
    if (sigsetjmp(out, 1) == 0) tick(jump_from_handler, 0);
    if (++jumps < SIGNALS)
        for (;;) put(file);
    tick(SIG_IGN, 0);
    put_into("jumps_from_handlers", 10);
}

/* More events than their ring holds. */
static void many_writes(void) { put_into("many_writes", 150000); }

static void *put_once(void *file) {
    put((long)file);
    return NULL;
}

static void *put_on_own_descriptors(void *unused) {
    if (unshare(CLONE_FILES)) abort();
    put_into("own_descriptors", 1);
    return NULL;
}

static void own_descriptors(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, put_on_own_descriptors, NULL);
    pthread_join(thread, NULL);
}

static void unshare_alone(void) { put_on_own_descriptors(NULL); }

static void *stay_idle(void *unused) {
    for (;;) pause();
    return unused;
}

static void unshare_beside_idle(void) {
    pthread_create(&(pthread_t){0}, NULL, stay_idle, NULL);
    unshare_alone();
}

static void small_threads(void) {
    long file = create("small_threads");
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, sysconf(_SC_THREAD_STACK_MIN));
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        pthread_attr_setdetachstate(&small, i % 2 ? PTHREAD_CREATE_DETACHED : PTHREAD_CREATE_JOINABLE);
        if (pthread_create(&thread, &small, put_once, (void *)file)) abort();
        if (i % 2 == 0) pthread_join(thread, NULL);
    }
    for (struct stat facts = {0}; facts.st_size < 300; fstat(file, &facts)) sched_yield();
}

static int put_in_clone(void *name) {
    put_into(name, 10);
    _exit(0);
}

static void await(pid_t child) {
    int status;
    if (waitpid(child, &status, 0) != child || status) printf("a child ended with %#x\n", status);
}

static void children(void) {
    static char stack[256 << 10];
    pid_t child;
    fflush(stdout);
    if (!(child = fork())) put_in_clone("forked");
    await(child);
    await(clone(put_in_clone, stack + sizeof stack, SIGCHLD, "cloned"));
    if (!(child = vfork())) execve(program, (char *[]){program, "=vforked", NULL}, environ), _exit(1);
    await(child);
    if (!(child = fork())) execve(program, (char *[]){program, "=bare", "surroundings", NULL}, (char *[]){NULL});
    await(child);

    /* The child closes and replaces descriptors in its parent's memory. */
    int kept = create("children");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, 1, kept);
    posix_spawn_file_actions_addopen(&actions, 0, "redirected", O_WRONLY | O_CREAT, 0644);
    put(kept);
    posix_spawn(&child, program, &actions, NULL, (char *[]){program, "=spawned", NULL}, environ);
    await(child);
    for (int i = 1; i < 10; i++) put(kept);
    close(kept);
}

/* Of the 9 writes, 7 start where the one before on that descriptor ended. */
static void positions(void) {
    int file = create("positions");
    put(file), put(file);
    lseek(file, 100, SEEK_SET);
    put(file), put(file);
    int twin = dup(file);
    lseek(twin, 0, SEEK_CUR);
    put(file), put(file);
    lseek(twin, 10, SEEK_CUR);
    put(file), put(file), put(file);
    close(twin), close(file);
}

static volatile int cleaned;

static void clean_up(void *unused) { cleaned++; }

static void *wait_in_read(void *pipe) {
    pthread_cleanup_push(clean_up, NULL);
    if (read((long)pipe, &(char){0}, 1)) abort();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancellation(void) {
    int ends[2];
    if (pipe(ends)) abort();
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, wait_in_read, (void *)(long)ends[0]);
        usleep(100 * i);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    printf("cleaned up %d times\n", cleaned);
    close(ends[0]), close(ends[1]);
}

int main(int argc, char **argv) {
#define HABIT(name) {#name, name}
    const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        HABIT(surroundings),   HABIT(bad_arguments),       HABIT(many_arguments),
        HABIT(io_in_handlers), HABIT(small_threads),       HABIT(children),
        HABIT(positions),      HABIT(cancellation),        HABIT(jumps_from_handlers),
        HABIT(many_writes),    HABIT(handlers_in_streams), HABIT(own_descriptors),
        HABIT(unshare_alone),  HABIT(unshare_beside_idle),
    };
    program = argv[0];
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] == '=') put_into(argv[i] + 1, 10);
        for (size_t habit = 0; habit < sizeof habits / sizeof *habits; habit++)
            if (!strcmp(argv[i], habits[habit].name)) habits[habit].run();
    }
    return 0;
}
