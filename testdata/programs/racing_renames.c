/* Processes take turns at one name. Each makes its file there, and renames it to a name of its own. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 4, FILES = 200 };

static int make_files(int process) {
    static const char data[PROCESSES * FILES];
    for (int i = 0; i < FILES; i++) {
        char name[32];
        int file, size = 1 + process * FILES + i;
        snprintf(name, sizeof name, "size%d", size);
        while ((file = open("shared", O_CREAT | O_EXCL | O_WRONLY, 0644)) < 0) sched_yield();
        if (write(file, data, size) != size || close(file) || rename("shared", name)) return 1;
    }
    return 0;
}

int main(void) {
    for (int process = 0; process < PROCESSES; process++)
        if (!fork()) _exit(make_files(process));
    int failed = 0;
    for (int status; wait(&status) > 0;) failed |= status;
    return failed != 0;
}
