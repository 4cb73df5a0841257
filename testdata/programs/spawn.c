// Spawns one more rank of itself, which writes five bytes to the file "spawned".
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    } else {
        int file = open("spawned", O_WRONLY | O_CREAT | O_TRUNC, 0644);
        if (write(file, "12345", 5) != 5) MPI_Abort(MPI_COMM_WORLD, 1);
        close(file);
    }
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
    return 0;
}
