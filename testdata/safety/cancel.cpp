// A thread is cancelled inside MPI_File_open. The destructor above that call must run.
#include "../programs/ledger.h"
#include <mpi.h>
#include <pthread.h>

struct Cleanup {
    ~Cleanup() { puts("cleaned up"); }
};

static void *open_file(void *) {
    Cleanup cleanup;
    MPI_File file;
    pthread_cancel(pthread_self());
    MPI_File_open(MPI_COMM_SELF, "never.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    return nullptr;
}

int main(int argc, char **argv) {
    int provided;
    pthread_t thread;
    void *result;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    pthread_create(&thread, nullptr, open_file, nullptr);
    pthread_join(thread, &result);
    MUST(result == PTHREAD_CANCELED);
    fflush(stdout);
    _exit(0);
}
