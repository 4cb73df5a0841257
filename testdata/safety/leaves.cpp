// Leaves H5Fopen, or looks out of it, in a way that a changed return address would break. No symbol shows the danger.
// Usage: leaves throw|handler|cancel|backtrace|seccomp
#include "../programs/ledger.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <hdf5.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string>
#include <sys/prctl.h>

static sem_t inside;
static void *caller;

struct Cleanup {
    ~Cleanup() { puts("ok"); }
};

__attribute__((noipa)) static void open_missing_file(H5E_auto2_t on_error) {
    caller = __builtin_return_address(0);
    reinterpret_cast<decltype(&H5Eset_auto2)>(dlsym(RTLD_DEFAULT, "H5Eset_auto2"))(H5E_DEFAULT, on_error, nullptr);
    MUST(H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
}

static void *wait_inside_a_call(void *) {
    Cleanup cleanup;
    open_missing_file([](hid_t, void *) -> herr_t {
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
        for (sem_post(&inside);;) pause();
    });
    return nullptr;
}

// The handler is installed, or the thread cancelled, only when the call is under way.
static void end_a_thread(bool by_handler) {
    pthread_t thread;
    sem_init(&inside, 0, 0);
    pthread_create(&thread, nullptr, wait_inside_a_call, nullptr);
    sem_wait(&inside);
    signal(SIGUSR1, [](int) { pthread_exit(nullptr); });
    by_handler ? pthread_kill(thread, SIGUSR1) : pthread_cancel(thread);
    pthread_join(thread, nullptr);
}

static herr_t find_caller(hid_t, void *) {
    void *frames[64];
    for (int i = backtrace(frames, 64); i--;)
        if (frames[i] == caller) puts("ok");
    return 0;
}

static void forbid_the_return_probes_system_call() {
    const unsigned uretprobe = 335;
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, uretprobe, 0, 1),
                           BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    sock_fprog filter = {4, rules};
    MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

int main(int, char **argv) {
    std::string way = argv[1];
    if (way == "throw") {
        try {
            open_missing_file([](hid_t, void *) -> herr_t { throw 1; });
        } catch (int) {
            puts("ok");
        }
    } else if (way == "backtrace") {
        open_missing_file(find_caller);
    } else if (way == "seccomp") {
        forbid_the_return_probes_system_call();
        open_missing_file(nullptr);
        puts("ok");
    } else {
        end_a_thread(way == "handler");
    }
    fflush(stdout);
    // HDF5 is not left in a state in which it could shut down.
    _exit(0);
}
