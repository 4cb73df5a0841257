/* Faults of streams, run as PROGRAM FAULT [cured]. PROGRAM make FAULT first writes the values as text and in binary. */
#include "workload.h"

enum { COUNT = 200000 };

static double values[COUNT];
static const size_t count = COUNT;
static int cured, is_log;

static FILE *open_stream(const char *name, const char *mode) {
    FILE *stream = fopen(name, mode);
    MUST(stream && setvbuf(stream, malloc(MIB), _IOFBF, MIB) == 0);
    return stream;
}

static void print_values(FILE *stream) {
    for (size_t i = 0; i < count; i += is_log ? 1000 : 1) fprintf(stream, "%.15e\n", values[i]);
}

static void make(void) {
    print_values(open_stream("in.txt", "w"));
    fwrite(values, sizeof *values, count, open_stream("in.bin", "w"));
}

static void printing(void) {
    FILE *stream = open_stream("out", "w");
    if (!cured || is_log) print_values(stream);
    CURE;
    MUST((is_log || ftell(stream) >= (long)sizeof values) && fclose(stream) == 0);
}

static void parsing(void) {
    FILE *stream = open_stream(cured ? "in.bin" : "in.txt", "r");
    values[1] = 0;
    for (size_t i = 0; i < count && !cured; i++) MUST(fscanf(stream, "%lf", &values[i]) == 1);
    CURE;
    MUST(values[1] > 0);
}

/* Writes records through the buffer that a stream has on a local disk. */
static void small_buffer(void) {
    FILE *stream = fopen("out", "w");
    MUST(stream && setvbuf(stream, malloc(4 * KIB), _IOFBF, 4 * KIB) == 0);
    CURE;
    for (int i = 0; i < 16 * KIB; i++) fwrite(values, 1, KIB, stream);
    MUST(fclose(stream) == 0);
}

int main(int argc, char **argv) {
    cured = CURED, is_log = CURED_BY("fewer lines");
    for (size_t i = 0; i < count; i++) values[i] = i / 7.0;
    clock_t began = clock();
    RUN(make), RUN(printing), RUN(parsing), RUN(small_buffer);
    print_cpu_time(began);
    return 0;
}
