/* Makes life hard for a tracer inside it, and must still run to its end.
 * Usage: refusals scribble SEED | seccomp | vfork | no-new-code PROGRAM... */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void write_some(const char *name) {
    int file = open(name, O_WRONLY | O_CREAT, 0644);
    for (int i = 0; i < 10; i++)
        if (write(file, "x", 1) != 1) abort();
    close(file);
}

/* Overwrites a tenth of the words that are in use, as a stray pointer might. */
static void scribble(void) {
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        long *start, *end;
        if (!strstr(line, "iotrace-counters") || sscanf(line, "%p-%p", (void **)&start, (void **)&end) != 2) continue;
        for (long *word = start; word < end; word++)
            if (*word && rand() % 10 == 0) *word = rand() % 2 ? rand() % 64 : (long)rand() << 33 | rand();
    }
    fclose(maps);
}

/* The filter kills for any call that this program does not make itself. */
static void forbid_other_calls(void) {
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(openat), ALLOW(write), ALLOW(close), ALLOW(exit_group),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
}

int main(int argc, char **argv) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, UNSUPPORTED = 77 };
    write_some("before");
    if (!strcmp(argv[1], "scribble")) srand(atoi(argv[2])), scribble();
    if (!strcmp(argv[1], "seccomp")) forbid_other_calls();
    if (!strcmp(argv[1], "vfork") && !vfork()) write_some("child"), _exit(0);
    if (!strcmp(argv[1], "no-new-code"))
        return prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) ? UNSUPPORTED : execv(argv[2], argv + 2);
    write_some("after");
    return write(1, "finished\n", 9) != 9;
}
