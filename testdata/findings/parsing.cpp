// Reads numbers as text from a C++ stream. CURE is code that a finding has printed.
#include <fstream>

#include "workload.h"

static const size_t count = 200000;
static double values[count];

int main(int argc, char **argv) {
    if (IS(make)) {
        std::ofstream text("in.txt"), binary("in.bin");
        for (size_t i = 0; i < count; i++) text << (values[i] = i / 7.0) << '\n';
        return !binary.write((char *)values, sizeof values);
    }
    clock_t began = clock();
    std::ifstream stream;
    stream.rdbuf()->pubsetbuf(new char[MIB], MIB);
    stream.open(CURED ? "in.bin" : "in.txt");
    for (size_t i = 0; i < count && !CURED; i++) stream >> values[i];
    CURE;
    print_cpu_time(began);
    return values[7] != 1;
}
