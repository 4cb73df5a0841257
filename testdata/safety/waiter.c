/* Loads a library while another thread is in epoll_wait, which a stop of the process would make fail.
 * Usage: waiter LIBRARY epoll_wait|epoll_pwait2
 */
#define _GNU_SOURCE
#include "../programs/ledger.h"
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

static int poller;
static _Atomic int waiter;

static void *await_event(void *call) {
    struct epoll_event event;
    waiter = gettid();
    if (!strcmp(call, "epoll_wait"))
        MUST(epoll_wait(poller, &event, 1, -1) == 1);
    else
        MUST(syscall(SYS_epoll_pwait2, poller, &event, 1, NULL, NULL, 0) == 1);
    return NULL;
}

static char state_of(int tid) {
    char path[48], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *stat = fopen(path, "r");
    MUST(stat && fscanf(stat, "%*d %*s %c", &state) == 1);
    fclose(stat);
    return state;
}

int main(int argc, char **argv) {
    int done = eventfd(0, 0);
    pthread_t thread;
    poller = epoll_create1(0);
    MUST(!epoll_ctl(poller, EPOLL_CTL_ADD, done, &(struct epoll_event){.events = EPOLLIN}));
    pthread_create(&thread, NULL, await_event, argv[2]);
    while (!waiter || state_of(waiter) != 'S') continue;
    MUST(dlopen(argv[1], RTLD_NOW) && !eventfd_write(done, 1));
    return pthread_join(thread, NULL);
}
