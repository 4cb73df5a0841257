/* A library that passes for HDF5. With SHIFTED, other code lies where H5Fflush was. */
#ifdef SHIFTED
__asm__(".text\n"
        ".globl filler\n"
        ".type filler, @function\n"
        "filler:\n"
        "xor %eax, %eax\n"
        ".rept 500\n"
        "add $0x01010101, %eax\n"
        ".endr\n"
        "ret\n");
#else
int filler(void) { return 0; }
#endif

__attribute__((aligned(16))) int H5_init_library(void) { return 0; }

__attribute__((aligned(16))) int H5Fflush(long id) { return id + 1; }
