/* Stands in for Open MPI 6, as its source lays it out. With -DCORE this is libopen_mpi, which has the start-up and the
 * objects. With -DFRONT it is libmpi, which has MPI's functions, or with -DSTANDARD too it is libmpi_abi. Otherwise it
 * is a program that writes 3 values of 8 bytes and 5 of a type of 40, and sends 2 of that type to itself. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* The start of opal_datatype_t. */
struct datatype {
    uint64_t class;
    int32_t references, padding;
    uint32_t flags, used;
    size_t size;
};

extern struct datatype ompi_mpi_double;
extern char ompi_mpi_comm_world[512], ompi_mpi_comm_self[512];
int ompi_mpi_init(void), ompi_mpi_finalize(void);

#ifdef STANDARD
#define WORLD ((void *)0x101)
#define DOUBLE ((struct datatype *)0x214)
#else
#define WORLD ((void *)ompi_mpi_comm_world)
#define DOUBLE (&ompi_mpi_double)
#endif

#if defined CORE
struct datatype ompi_mpi_double = {.references = 1, .size = sizeof(double)};
char ompi_mpi_comm_world[512], ompi_mpi_comm_self[512];
int ompi_mpi_init(void) { return getpid() < 0; }
int ompi_mpi_finalize(void) { return getpid() < 0; }

#elif defined FRONT
static size_t size_of(const struct datatype *type) { return (type == DOUBLE ? &ompi_mpi_double : type)->size; }
static int check(const void *comm) { return getpid() < 0 || (comm != WORLD && comm != ompi_mpi_comm_self); }

int PMPI_Init(int *argc, char ***argv) { return ompi_mpi_init() ? 1 : 0; }
int PMPI_Finalize(void) { return ompi_mpi_finalize() ? 1 : 0; }
int PMPI_Comm_rank(void *comm, int *rank) { return *rank = 0, check(comm); }
int PMPI_Get_processor_name(char *name, int *length) { return *length = 0, gethostname(name, 256) ? 1 : 0; }
int PMPI_Group_incl(void *group, int count, const int *ranks, void **made) { return *made = group, check(group); }
int PMPI_Error_string(int code, char *text, int *length) { return *text = *length = 0, check(WORLD); }
int PMPI_Send(const void *data, int count, void *type, int to, int tag, void *comm) { return check(comm); }

int PMPI_Type_contiguous(int count, struct datatype *old, struct datatype **made) {
    /* Where the loader puts the class is chance. One address in 32 looks like a handle of MPICH's, as this one does. */
    *made = malloc(sizeof **made);
    **made = (struct datatype){.class = 0x7f008c001000, .references = 1, .size = count * size_of(old)};
    return 0;
}

int PMPI_File_open(void *comm, const char *name, int mode, void *info, int **file) {
    *file = malloc(sizeof **file);
    return (**file = open(name, O_CREAT | O_WRONLY, 0644)) < 0;
}

int PMPI_File_write_at(int *file, long offset, const void *data, int count, struct datatype *type, void *status) {
    return pwrite(*file, data, count * size_of(type), offset) < 0;
}

#else
int PMPI_Init(int *, char ***), PMPI_Finalize(void), PMPI_Send(const void *, int, void *, int, int, void *);
int PMPI_Type_contiguous(int, struct datatype *, struct datatype **);
int PMPI_File_open(void *, const char *, int, void *, int **);
int PMPI_File_write_at(int *, long, const void *, int, struct datatype *, void *);

int main(void) {
    static double values[25];
    struct datatype *five;
    int *file;
    return PMPI_Init(NULL, NULL) || PMPI_Type_contiguous(5, DOUBLE, &five) ||
           PMPI_File_open(WORLD, "out", 0, NULL, &file) || PMPI_File_write_at(file, 0, values, 3, DOUBLE, NULL) ||
           PMPI_File_write_at(file, 24, values, 5, five, NULL) || PMPI_Send(values, 2, five, 0, 0, WORLD) ||
           PMPI_Finalize();
}
#endif
