// Uses HDF5's C++ API, and throws through its own functions.
#include "ledger.h"
#include <H5Cpp.h>
#include <stdexcept>
#include <string>
#include <vector>

namespace model {

struct Grid {
    std::vector<double> cells = std::vector<double>(20000);
    void save(H5::H5File &file, const std::string &name) const;
    void validate(int step) const;
};

__attribute__((noipa)) void Grid::save(H5::H5File &file, const std::string &name) const {
    hsize_t size = cells.size();
    file.createDataSet(name, H5::PredType::NATIVE_DOUBLE, H5::DataSpace(1, &size))
        .write(cells.data(), H5::PredType::NATIVE_DOUBLE);
}

__attribute__((noipa)) void Grid::validate(int step) const {
    if (step % 2) throw std::runtime_error("odd step");
}

} // namespace model

int main() {
    H5::Exception::dontPrint();
    H5::H5File file("grid.h5", H5F_ACC_TRUNC);
    model::Grid grid;
    int caught = 0;
    for (int step = 0; step < 4; step++) {
        try {
            grid.validate(step);
        } catch (const std::runtime_error &) {
            caught++;
        }
        grid.save(file, "step" + std::to_string(step));
    }
    try {
        H5::H5File("missing.h5", H5F_ACC_RDONLY);
    } catch (const H5::FileIException &) {
        caught++;
    }
    MUST(caught == 3);
}
