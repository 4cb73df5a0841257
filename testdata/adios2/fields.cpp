// Each rank writes three steps of several kinds of variable with ADIOS2, and reads them back.
// Usage: fields ENGINE FILE
#include <adios2.h>
#include <mpi.h>

#include <complex>
#include <cstdlib>
#include <vector>

const size_t steps = 3, rows = 100, columns = 50;

static void save(adios2::IO io, const std::string &name, size_t rank, size_t ranks) {
    auto temperature =
        io.DefineVariable<double>("temperature", {ranks * rows, columns}, {rank * rows, 0}, {rows, columns});
    io.DefineVariable<std::complex<float>>("mesh/wave", {ranks * rows}, {rank * rows}, {rows});
    auto number = io.DefineVariable<int32_t>("step");
    auto title = io.DefineVariable<std::string>("title");
    std::vector<double> temperatures(rows * columns, 1.5);
    std::vector<std::complex<float>> waves(rows);
    // Only the BP engines have blocks without a global shape, and lend their buffers.
    bool hasBlocks = io.EngineType() != "HDF5";
    auto particles = io.DefineVariable<int16_t>("particles", {}, {}, {10 * (rank + 1)});

    adios2::Engine engine = io.Open(name, adios2::Mode::Write);
    for (size_t step = 0; step < steps; step++) {
        engine.BeginStep();
        engine.Put(temperature, temperatures.data());
        engine.Put<std::complex<float>>("mesh/wave", waves.data(), adios2::Mode::Sync);
        engine.Put(number, int32_t(step));
        engine.Put(title, std::string("seven b"));
        if (hasBlocks) engine.Put(particles, true, int16_t(1));
        engine.PerformPuts();
        engine.EndStep();
    }
    engine.Close();
}

static void load(adios2::IO io, const std::string &name, size_t rank, size_t ranks) {
    std::vector<double> temperatures;
    std::vector<int16_t> block;
    std::string title;
    adios2::Engine engine = io.Open(name, adios2::Mode::Read);
    for (size_t step = 0; step < steps; step++) {
        engine.BeginStep();
        auto temperature = io.InquireVariable<double>("temperature");
        temperature.SetSelection({{rank * rows, 0}, {rows / 2, columns}});
        engine.Get(temperature, temperatures);
        engine.Get("title", title, adios2::Mode::Sync);
        if (auto particles = io.InquireVariable<int16_t>("particles")) {
            particles.SetBlockSelection(ranks - 1 - rank);
            engine.Get(particles, block);
            if (block.size() != 10 * (ranks - rank)) std::abort();
        }
        engine.PerformGets();
        engine.EndStep();
        if (temperatures.back() != 1.5) std::abort();
    }
    engine.Close();
}

int main(int count, char **arguments) {
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    {
        adios2::ADIOS adios(MPI_COMM_WORLD);
        adios2::IO out = adios.DeclareIO("out"), in = adios.DeclareIO("in"), absent = adios.DeclareIO("absent");
        out.SetEngine(arguments[1]), in.SetEngine(arguments[1]);
        save(out, arguments[2], rank, ranks);
        load(in, arguments[2], rank, ranks);
        try {
            absent.Open("absent.bp", adios2::Mode::Read, MPI_COMM_SELF);
            std::abort();
        } catch (const std::exception &) {
        }
    }
    return MPI_Finalize();
}
