/* Runs a command among idle processes, each of which has made HDF5 calls and lives until the command ends.
 * Usage: crowd IDLE_PROCESSES COMMAND...    With no arguments it ends at once.
 */
#include <hdf5.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int ready[2], over[2], status = 1;
    char byte;
    if (argc < 3) return 0;
    if (pipe(ready) || pipe(over)) return 1;
    for (int i = atoi(argv[1]); i > 0; i--) {
        if (fork()) continue;
        hid_t in_memory = H5Pcreate(H5P_FILE_ACCESS);
        H5Pset_fapl_core(in_memory, 4096, 0);
        H5Fcreate("idle.h5", H5F_ACC_TRUNC, H5P_DEFAULT, in_memory);
        close(ready[1]), close(over[1]);
        _exit(read(over[0], &byte, 1));
    }
    close(ready[1]);
    if (read(ready[0], &byte, 1)) return 1;
    pid_t command = fork();
    if (!command) return close(over[1]), execvp(argv[2], argv + 2);
    waitpid(command, &status, 0);
    close(over[1]);
    while (wait(NULL) > 0) continue;
    return status != 0;
}
