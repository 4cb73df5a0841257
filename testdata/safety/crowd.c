/* Writes one byte to "out" from each of many short processes or threads, or from deep in a recursion.
 * Usage: crowd processes|threads|nested COUNT
 * With "reused" the processes all get one pid, which needs a pid namespace.
 */
#include "../programs/ledger.h"
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

static int out;

static void *write_byte(void *unused) {
    MUST(write(out, "x", 1) == 1);
    return NULL;
}

__attribute__((noipa)) int nest(int levels) { return levels > 1 ? 1 + nest(levels - 1) : !write_byte(NULL); }

static void run_process(int reuses_pid) {
    if (reuses_pid) {
        int last = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
        MUST(write(last, "999", 3) == 3 && close(last) == 0);
    }
    pid_t child = fork();
    if (child == 0) _exit(write_byte(NULL) || (reuses_pid && getpid() != 1000));
    int status;
    MUST(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    int count = atoi(argv[2]);
    out = open("out", O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (!strcmp(argv[1], "nested")) return nest(count) != count;
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        if (strcmp(argv[1], "threads"))
            run_process(!strcmp(argv[1], "reused"));
        else
            MUST(pthread_create(&thread, NULL, write_byte, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    return 0;
}
