// Writes through the C++ library, from a line that a test finds by its comment.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <vector>

namespace model {
struct Log {
    std::ofstream out;
    void save(const std::vector<int> &values) {
        std::copy(values.begin(), values.end(), std::ostream_iterator<double>(out, "\n")); // site: model::Log::save
    }
};
} // namespace model

int main() {
    model::Log log{std::ofstream("lines.txt")};
    log.out << std::unitbuf;
    log.save(std::vector<int>(8000));
    return std::system("sh await-snapshot") || !log.out;
}
