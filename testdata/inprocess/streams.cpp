// Writes 1,000 lines of 10 bytes through a C++ stream, and 10 bytes through a second copy of the C library.
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <unistd.h>

int main(int argc, char **) {
    std::ofstream lines("lines");
    for (int i = 0; i < 1000; i++) lines << "123456789" << std::endl;
    // The sanitizers do not support namespaces.
    if (argc > 1) return 0;
    void *other = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    auto other_write = reinterpret_cast<decltype(&write)>(dlsym(other, "write"));
    return other_write(open("namespace", O_WRONLY | O_CREAT, 0644), "123456789\n", 10) != 10;
}
