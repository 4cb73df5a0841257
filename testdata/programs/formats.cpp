// Writes and reads text through streams and stdio, and formats into a string, which is no file.
#include <cstdio>
#include <fstream>
#include <iostream>
#include <sstream>

int main() {
    const int lines = 2000;
    std::ofstream out("text.dat");
    std::ostringstream string;
    for (int i = 0; i < lines; i++) {
        out << i << ' ' << i * 0.1 << std::endl;
        string << i * 0.1;
        std::cout << i * 0.1 << '\n';
        std::printf("%d %f\n", i, i * 0.1);
    }
    out.close();

    std::ifstream in("text.dat");
    int number, found = 0;
    for (double x; found < lines && in >> number >> x;) found++;
    return found != lines;
}
