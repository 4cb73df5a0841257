/* Two coroutines take turns, and switch from inside H5Literate and from inside the function "step". */
#include "../programs/ledger.h"
#include <hdf5.h>
#include <ucontext.h>

static ucontext_t scheduler, coroutines[2];
static int current, finished;
static hid_t file;

static void yield(void) { swapcontext(&coroutines[current], &scheduler); }

static herr_t on_link(hid_t group, const char *name, const H5L_info_t *info, void *unused) { return yield(), 0; }

__attribute__((noipa)) int step(void) {
    yield();
    MUST(H5Fflush(file, H5F_SCOPE_LOCAL) >= 0);
    return 1;
}

static void work(void) {
    /* HDF5 itself cannot have two calls interleaved. */
    if (current == 0) MUST(H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, on_link, NULL) >= 0);
    for (int i = 0; i < 5; i++) step();
    finished |= 1 << current;
}

int main(void) {
    static char stacks[2][1 << 18];
    file = H5Fcreate("turns.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    H5Gclose(H5Gcreate2(file, "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], work, 0);
    }
    for (; finished != 3; current = !current)
        if (!(finished & 1 << current)) swapcontext(&scheduler, &coroutines[current]);
    puts("finished");
    return H5Fclose(file);
}
