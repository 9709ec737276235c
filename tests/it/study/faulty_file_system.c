// Preloaded into `hebb`, this makes any file system fail as the environment says.

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Every lock fails with the error number LOCK_ERROR, or else is granted.
int flock(int file, int operation) {
    const char *number = getenv("LOCK_ERROR");
    if (!number) return 0;
    errno = atoi(number);
    return -1;
}

// The path STUCK can be neither moved nor made, like a file that another program holds on Windows.
// The process dies as it comes to rename number KILL_AT_RENAME.
int rename(const char *from, const char *to) {
    static int count;
    const char *stuck = getenv("STUCK"), *last = getenv("KILL_AT_RENAME");
    if (last && ++count == atoi(last)) raise(SIGKILL);
    if (stuck && (!strcmp(from, stuck) || !strcmp(to, stuck))) {
        errno = EACCES;
        return -1;
    }
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
