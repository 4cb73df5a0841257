/* Looks for an absent file of settings in every step. Cured, it looks once. */
#include "workload.h"

int main(int argc, char **argv) {
    char settings[4096], *data = zeros(MIB);
    snprintf(settings, sizeof settings, "%s.settings", argv[1]);
    for (int step = 0; step < (CURED ? 1 : 20000); step++) MUST(open(settings, O_RDONLY) < 0);
    int file = create(argv[1]);
    MUST(write(file, data, MIB) == MIB);
    return close(file);
}
