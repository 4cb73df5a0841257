// Leaves traced calls in every way but by returning. The calls are fflush, whose stream runs a callback, and the
// functions named traced_*, which are meant to be regions. It needs no library but C++'s own.
#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <execinfo.h>
#include <fcntl.h>
#include <functional>
#include <stdexcept>
#include <sys/time.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

#define TRACED extern "C" __attribute__((noipa))

static std::function<void()> inside;

static ssize_t run_callback(void *, const char *, size_t size) {
    inside();
    return size;
}

TRACED long traced_flush(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    FILE *stream = fopencookie(nullptr, "w", {nullptr, run_callback, nullptr, nullptr});
    fputc('x', stream);
    fflush(stream);
    fclose(stream);
    return a + b + c + d + e + f + g + h + i + j;
}

TRACED long traced_sum() { return traced_flush(1, 2, 3, 4, 5, 6, 7, 8, 9, 10); }

// With optimisation, this ends in a jump.
TRACED long traced_tail() { return traced_sum(); }

static std::atomic<int> destroyed;
struct Guard {
    ~Guard() { destroyed++; }
};

static void exceptions() {
    static bool throws;
    inside = [] {
        // The C library flushes the abandoned streams again at the end.
        if (throws) throw std::runtime_error("thrown");
    };
    int caught = 0;
    throws = true;
    for (int i = 0; i < 100; i++) {
        try {
            Guard guard;
            traced_tail();
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    throws = false;
    printf("caught %d, destroyed %d\n", caught, destroyed.exchange(0));
}

static void jumps() {
    static jmp_buf out;
    inside = [] { longjmp(out, 1); };
    if (!setjmp(out)) traced_tail();
    inside = [] {};
    printf("after the jump %ld\n", traced_tail());
}

static void *outermost_frame() {
    void *frames[100];
    return frames[backtrace(frames, 100) - 1];
}

// A profiler's signal comes at any instruction.
static void backtraces() {
    static void *expected = outermost_frame();
    static volatile int samples;
    inside = [] { printf("the backtrace is whole: %d\n", outermost_frame() == expected); };
    traced_tail();
    inside = [] {};
    // On arm64 the dynamic loader's own rules are inexact while it binds a function, so that is done first.
    lseek(-1, 0, SEEK_SET);
    signal(SIGALRM, [](int) { outermost_frame(), samples = samples + 1; });
    itimerval often = {{0, 200}, {0, 200}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (samples < 300) traced_tail(), lseek(-1, 0, SEEK_SET);
    setitimer(ITIMER_REAL, &never, nullptr);
}

static void coroutine_on_two_threads() {
    static ucontext_t coroutine, caller;
    static char stack[256 << 10];
    getcontext(&coroutine);
    coroutine.uc_stack = {stack, 0, sizeof stack}, coroutine.uc_link = &caller;
    makecontext(&coroutine, [] { printf("the coroutine got %ld\n", traced_tail()); }, 0);
    inside = [] { swapcontext(&coroutine, &caller); };
    swapcontext(&caller, &coroutine);
    std::thread([] { swapcontext(&caller, &coroutine); }).join();
    inside = [] {};
}

// The threads are cancelled at any instruction of a write.
static void cancellations() {
    static int file = open("cancelled", O_WRONLY | O_CREAT, 0644);
    static std::atomic<bool> began;
    for (int i = 0; i < 200; i++) {
        began = false;
        std::thread writer([] {
            Guard guard;
            for (began = true; pwrite(file, "x", 1, 0) == 1;) continue;
        });
        while (!began) std::this_thread::yield();
        pthread_cancel(writer.native_handle());
        writer.join();
    }
    printf("cancelled threads destroyed %d\n", destroyed.exchange(0));
}

int main() {
    exceptions();
    jumps();
    backtraces();
    coroutine_on_two_threads();
    cancellations();
}
