/* Writes three steps of 1,000 doubles to series.bp with ADIOS2, and reads all steps in one call. */
#include <adios2_c.h>

#if ADIOS2_VERSION_MINOR < 9
#define adios2_mode_readRandomAccess adios2_mode_read
#endif

enum { STEPS = 3, VALUES = 1000 };

int main(void) {
    static double values[STEPS * VALUES];
    size_t start = 0, count = VALUES;
    adios2_step_status status;
    adios2_adios *adios = adios2_init_serial();

    adios2_io *io = adios2_declare_io(adios, "out");
    adios2_define_variable(io, "values", adios2_type_double, 1, &count, &start, &count, adios2_constant_dims_true);
    adios2_engine *engine = adios2_open(io, "series.bp", adios2_mode_write);
    for (int step = 0; step < STEPS; step++) {
        adios2_begin_step(engine, adios2_step_mode_append, -1, &status);
        adios2_put_by_name(engine, "values", values, adios2_mode_deferred);
        adios2_end_step(engine);
    }
    adios2_close(engine);

    io = adios2_declare_io(adios, "in");
    engine = adios2_open(io, "series.bp", adios2_mode_readRandomAccess);
    adios2_variable *variable = adios2_inquire_variable(io, "values");
    adios2_set_step_selection(variable, 0, STEPS);
    return adios2_get(engine, variable, values, adios2_mode_sync) || adios2_close(engine) || adios2_finalize(adios);
}
