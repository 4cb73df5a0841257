/* Installed setuid, it runs a command wholly as its owner and in a session of its own, as sudo does. */
#define _GNU_SOURCE
#include "../programs/ledger.h"

int main(int argc, char **argv) {
    MUST(geteuid() != getuid() && setresuid(geteuid(), geteuid(), geteuid()) == 0 && setsid() > 0);
    return execv(argv[1], argv + 1);
}
