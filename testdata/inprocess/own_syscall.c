/* Prints a line with a system call instruction of its own. */
int main(void) {
#if defined(__x86_64__)
    long result = 1;
    asm volatile("syscall" : "+a"(result) : "D"(1), "S"("own\n"), "d"(4) : "rcx", "r11", "memory");
#else
    register long result asm("x0") = 1, text asm("x1") = (long)"own\n", size asm("x2") = 4;
    asm volatile("mov x8, 64; svc 0" : "+r"(result) : "r"(text), "r"(size) : "x8", "memory");
#endif
    return result != 4;
}
