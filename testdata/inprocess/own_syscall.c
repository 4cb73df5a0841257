/* Prints a line with a system call instruction of its own, whose number is NUMBER: a constant, or `chosen`.
 * With LIBRARY it does so from a shared library, on a thread that is still there when the program ends. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>

#ifndef NUMBER
#define NUMBER SYS_write
#endif

volatile long chosen = SYS_write;

static long print(void) {
#if defined(__x86_64__)
    long result = NUMBER;
    asm volatile("syscall" : "+a"(result) : "D"(1), "S"("own\n"), "d"(4) : "rcx", "r11", "memory");
#else
    register long result asm("x0") = 1, text asm("x1") = (long)"own\n", size asm("x2") = 4, number asm("x8") = NUMBER;
    asm volatile("svc 0" : "+r"(result) : "r"(text), "r"(size), "r"(number) : "memory");
#endif
    return result;
}

#ifdef LIBRARY
static _Atomic long printed;

static void *print_and_stay(void *unused) {
    for (printed = print();;) sched_yield();
    return unused;
}

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, print_and_stay, NULL)) abort();
    while (!printed) sched_yield();
}
#else
int main(void) { return print() != 4; }
#endif
