/* Makes each of the rarer system calls on files once, on the file "data". */
#define _GNU_SOURCE
#include "ledger.h"
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>

int main(void) {
    char buffer[100] = {0};
    struct statfs file_system;
    struct flock lock = {.l_type = F_WRLCK};
    struct iovec parts[40];
    int file = open("data", O_RDWR | O_CREAT, 0644), ends[2];
    MUST(write(file, buffer, sizeof buffer) == sizeof buffer);
    for (int i = 0; i < 40; i++) parts[i] = (struct iovec){buffer, 10};
    MUST(preadv(file, parts, 40, 0) == sizeof buffer);
    MUST(!pipe(ends) && sendfile(ends[1], file, &(off_t){0}, 30) == 30);
    MUST(copy_file_range(file, &(off_t){0}, open("copy", O_WRONLY | O_CREAT, 0644), NULL, 70, 0) == 70);

    MUST(!fcntl(file, F_SETLKW, &lock) && !flock(file, LOCK_SH));
    /* These two do not reach the file system. */
    MUST(fcntl(file, F_GETFL) >= 0 && !isatty(file));
    MUST(!access("data", R_OK) && !fchmod(file, 0600) && !fchown(file, -1, -1) && !futimens(file, NULL));
    MUST(readlink("data", buffer, sizeof buffer) < 0 && !fstatfs(file, &file_system));
    MUST(!posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL));
    /* Not every file system has these. */
    readahead(file, 0, 100), sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    flistxattr(file, buffer, sizeof buffer), getxattr("data", "user.x", buffer, sizeof buffer);
    return 0;
}
