/* Writes past its limit on a file's size, and does not notice. Cured, it has no limit. */
#include <signal.h>
#include <sys/resource.h>

#include "workload.h"

int main(int argc, char **argv) {
    int file = create(argv[1]), written = 0;
    char *data = zeros(MIB);
    signal(SIGXFSZ, SIG_IGN);
    if (!CURED) MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB}) == 0);
    for (int i = 0; i < 3; i++) written += write(file, data, MIB) == MIB;
    MUST(written == (CURED ? 3 : 1));
    return close(file);
}
