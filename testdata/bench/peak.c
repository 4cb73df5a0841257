/* Runs a command, and prints its peak resident size in KiB. Usage: peak COMMAND... */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int status;
    struct rusage usage;
    pid_t child = fork();
    if (!child) return execvp(argv[1], argv + 1);
    wait4(child, &status, 0, &usage);
    printf("%ld\n", usage.ru_maxrss);
    return status != 0;
}
