/* Runs a command after a fork, as a parent that would notice if it stopped.
 * Usage: parent early|late|leave COMMAND...
 * It waits with WUNTRACED at once, or only when the child has stopped or ended. Or else it
 * leaves at that moment, with the child in a process group of its own. It says if /proc showed a stop.
 */
#include "../programs/ledger.h"
#include <string.h>
#include <sys/wait.h>

static char state_of(pid_t pid) {
    char path[32], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *stat = fopen(path, "r");
    MUST(stat && fscanf(stat, "%*d %*s %c", &state) == 1);
    fclose(stat);
    return state;
}

int main(int argc, char **argv) {
    int leaves = !strcmp(argv[1], "leave"), status;
    pid_t child = fork();
    if (child == 0) {
        if (leaves) setpgid(0, 0);
        execv(argv[2], argv + 2);
        _exit(127);
    }
    char state = 0;
    while (strcmp(argv[1], "early") && state != 'T' && state != 'Z') state = state_of(child);
    if (state == 'T') fputs("the child was held\n", stderr);
    if (leaves) return 0;
    MUST(waitpid(child, &status, WUNTRACED) == child);
    MUST(WIFEXITED(status));
    return WEXITSTATUS(status);
}
