/* Plays random call trees to the recording logic, and compares its counters with plain arithmetic. */
#include "playing.h"

enum { PLAIN = 1, PLAIN_KINDS = 4, OPEN = PLAIN + PLAIN_KINDS, USE, CLOSE };

static struct row played[CLOSE + 1];

static void call(u16 function, u64 argument, s64 result) {
    enter(function, &stack[STACK_WORDS - 1], argument);
    clock_time++;
    return_at(&thread, (u64)&stack[STACK_WORDS - 1], result);
}

static u64 pause_randomly(void) {
    u64 time = 1 + rand() % (rand() % 50 ? 1000 : 100000000);
    clock_time += time;
    return time;
}

/* Returns the call's duration. */
static u64 play_tree(u64 *sp, int levels) {
    u16 function = PLAIN + rand() % PLAIN_KINDS;
    bool fails = rand() % 7 == 0;
    enter(function, sp, 0);
    u64 self_time = pause_randomly(), time = self_time;
    for (int children = levels ? rand() % 3 : 0; children; children--)
        time += play_tree(sp - 2 - rand() % 20, levels - 1);
    return_at(&thread, (u64)sp, -fails);
    struct row *row = &played[function];
    row->calls++, row->errors += fails, row->time += time, row->self_time += self_time;
    return time;
}

static void trees_add_up(void) {
    u64 io_time = 0, binned = 0;
    for (int i = 0; i < 300; i++) pause_randomly(), io_time += play_tree(&stack[STACK_WORDS - 1 - rand() % 50], 4);
    for (u16 function = PLAIN; function < OPEN; function++) {
        struct row row = counted(&rows, function, 0);
        EXPECT(row.calls, played[function].calls);
        EXPECT(row.errors, played[function].errors);
        EXPECT(row.time, played[function].time);
        EXPECT(row.self_time, played[function].self_time);
    }
    for (int i = 0; i < BIN_COUNT; i++) binned += thread.account.bins[i].time;
    EXPECT(thread.account.io_time, io_time);
    EXPECT(binned, io_time);
}

/* After a longjmp the next call is outermost, whether it is made higher up the stack or deeper. */
static void jumps_are_repaired(void) {
    enum { ROUNDS = 200 };
    u64 lost = 0;
    for (int round = 0; round < ROUNDS; round++) {
        u64 *sp = &stack[STACK_WORDS / 2], *next = sp - 300 + rand() % 600;
        for (int depth = 1 + rand() % 5; depth; depth--, lost++)
            enter(PLAIN, sp -= 2 + rand() % 20, 0), pause_randomly();
        memset(stack, 0x55, sizeof stack);
        enter(PLAIN + 1, next, 0);
        return_at(&thread, (u64)next, 0);
    }
    EXPECT(counted(&rows, PLAIN + 1, 1).calls, ROUNDS);
    EXPECT(counted(&rows, PLAIN, 0).errors, lost);
    EXPECT(losses[LOSS_RETURNS], lost);
}

static void deep_calls_are_counted_as_lost(void) {
    int depth = MAX_DEPTH + rand() % 100;
    for (int i = 0; i < depth; i++) enter(PLAIN, &stack[STACK_WORDS - 1 - 4 * i], 0), pause_randomly();
    for (int i = depth - 1; i >= 0; i--) return_at(&thread, (u64)&stack[STACK_WORDS - 1 - 4 * i], 0);
    EXPECT(counted(&rows, PLAIN, 0).calls, MAX_DEPTH - 1);
    EXPECT(losses[LOSS_DEPTH], depth - (MAX_DEPTH - 1));
    EXPECT(thread.account.depth, 0);
}

/* Every file gets the same handle, and the rows run out half way. */
static void full_rows_keep_the_totals(void) {
    int files = 2 * (10 + rand() % 100);
    rows.room = 3 * files / 2;
    for (int i = 0; i < files; i++) {
        char name[32];
        snprintf(name, sizeof name, "/file%d", i);
        call(OPEN, (u64)name, 7), call(USE, 7, 0), call(USE, 7, 0), call(CLOSE, 7, 0);
    }
    EXPECT(counted(&rows, USE, 0).calls, files);
    EXPECT(counted(&folded_rows, USE, 0).calls, files);
    EXPECT(folded_rows.count, 3);
    EXPECT(handles.count, 0);
}

int main(int argc, char **argv) {
    for (u16 function = PLAIN; function <= CLOSE; function++)
        functions[function] = (struct function){.result = RESULT_NEGATIVE_INT,
                                                .handles = function < OPEN ? HANDLES_NONE : HANDLES_MPI_FILE};
    functions[OPEN].flags = FLAG_FILE_NAME, functions[OPEN].effect = EFFECT_OPEN, functions[OPEN].args.name = 1;
    functions[USE].args.handle = functions[CLOSE].args.handle = 1, functions[CLOSE].effect = EFFECT_CLOSE;
    return play((void (*[])(void)){trees_add_up, jumps_are_repaired, deep_calls_are_counted_as_lost,
                                   full_rows_keep_the_totals, 0},
                argc, argv);
}
