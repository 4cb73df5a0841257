/* Waits for a lock that it holds itself, through another descriptor. The wait is ended in one of four ways:
 *   jump     a signal handler jumps out of it
 *   restart  the kernel restarts it after each of 20 signals, 10 ms apart, and then the lock is given up
 *   fail     a signal after 10 ms makes it fail
 *   cancel   its thread is cancelled */
#define _GNU_SOURCE
#include "../programs/ledger.h"
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

static int holder, waiter;
static volatile pid_t waiting_thread;
static _Atomic int handled;
static sigjmp_buf out;

static int lock(int file) { return fcntl(file, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}); }

static void jump(int signal) { siglongjmp(out, 1); }

static void count(int signal) { handled++; }

static void *wait_for_lock(void *unused) {
    waiting_thread = gettid();
    if (!sigsetjmp(out, 1)) MUST(lock(waiter) == 0 || errno == EINTR);
    return NULL;
}

static void await_waiter(void) {
    for (long number = 0; number != SYS_fcntl; usleep(1000)) {
        char name[64];
        snprintf(name, sizeof name, "/proc/self/task/%d/syscall", waiting_thread);
        FILE *state = fopen(name, "r");
        if (state && fscanf(state, "%ld", &number) != 1) number = 0;
        if (state) fclose(state);
    }
}

static void *interrupt(void *main_thread) {
    await_waiter();
    pthread_kill((pthread_t)main_thread, SIGUSR1);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    holder = creat("lock", 0644), waiter = open("lock", O_WRONLY);
    MUST(lock(holder) == 0);
    if (!strcmp(argv[1], "jump")) {
        signal(SIGUSR1, jump);
        pthread_create(&thread, NULL, interrupt, (void *)pthread_self());
        wait_for_lock(NULL);
        return 0;
    }
    bool restarts = !strcmp(argv[1], "restart");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count, .sa_flags = restarts ? SA_RESTART : 0}, NULL);
    pthread_create(&thread, NULL, wait_for_lock, NULL);
    await_waiter();
    if (!strcmp(argv[1], "cancel")) {
        pthread_cancel(thread);
    } else {
        for (int i = 0; i < (restarts ? 20 : 1); i++) {
            await_waiter();
            usleep(10000);
            pthread_kill(thread, SIGUSR1);
            while (handled == i) usleep(100);
        }
        if (restarts) close(holder);
    }
    return pthread_join(thread, NULL);
}
