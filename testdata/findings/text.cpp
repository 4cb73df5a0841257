// Faults of C++ streams, run as PROGRAM FAULT [cured]. CURE is code that a finding has printed.
#include <fstream>

#include "workload.h"

static const size_t count = 200000;
static double values[count];

int main(int argc, char **argv) {
    for (size_t i = 0; i < count; i++) values[i] = i / 7.0;
    clock_t began = clock();
    std::ofstream stream;
    if (IS(printing)) stream.rdbuf()->pubsetbuf(new char[MIB], MIB);
    if (IS(small_buffer)) {
        CURE;
    }
    stream.open("out");
    if (IS(printing)) {
        CURE;
    }
    for (size_t i = 0; i < count && IS(printing) && !CURED; i++) stream << values[i] << '\n';
    for (size_t i = 0; i < count / 10 && IS(flushing); i++)
        CURED ? stream << "step" << '\n' : stream << "step" << std::endl;
    for (size_t i = 0; i < count / 4 && IS(small_buffer); i++) stream.write((char *)values, 512);
    stream.close();
    print_cpu_time(began);
    return !stream;
}
