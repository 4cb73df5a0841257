/* Hashes names as the recording logic does. */
#include "playing.h"

static struct name_note *const note = &thread.scratch.name;

static u64 publish(u32 form, const char *text, u64 length) {
    /* Whatever is left in the scratch space must not count. */
    for (u64 i = 0; i < sizeof *note; i++) ((u8 *)note)[i] = rand();
    note->head = (struct name_head){.form = form, .length = length};
    memcpy(note->text, text, length);
    return publish_name(note, 0);
}

static void write_letters(char *text, int count) {
    for (text[count] = 0; count--;) do
            text[count] = 1 + rand() % 255;
        while (text[count] == '/');
}

/* A rename finds a file's generation by its leaf, however the file was named. */
static void every_spelling_has_the_same_leaf(void) {
    for (int length = 1; length <= 255; length++) {
        char leaf[256], folder[32], text[300];
        write_letters(leaf, length), write_letters(folder, 1 + rand() % 20);
        u64 id = publish(FORM_SYSCALL_ARGUMENT, leaf, length), alone = note->head.leaf;
        EXPECT(publish(FORM_SYSCALL_ARGUMENT, leaf, length), id);
        publish(FORM_REAL_PATH, text, sprintf(text, "/%s/%s", folder, leaf));
        EXPECT(note->head.leaf, alone);
        publish(FORM_KERNEL_PATH, text, sprintf(text, "%s%c%s%c", leaf, 0, folder, 0));
        EXPECT(note->head.leaf, alone);
        leaf[length - 1] = leaf[length - 1] == 'a' ? 'b' : 'a';
        publish(FORM_SYSCALL_ARGUMENT, leaf, length);
        EXPECT(note->head.leaf != alone, true);
    }
}

static int by_value(const void *a, const void *b) { return *(u64 *)a < *(u64 *)b ? -1 : *(u64 *)a > *(u64 *)b; }

enum { MANY = 200 * 200 };
static u64 ids[MANY];

static void expect_distinct_ids(void) {
    qsort(ids, MANY, sizeof *ids, by_value);
    for (int i = 1; i < MANY; i++) EXPECT(ids[i - 1] != ids[i], true);
}

/* The words' hashes are added up, so two numbers that trade places are the hard case. */
static void numbered_names_have_distinct_ids(void) {
    int indent = rand() % 100;
    for (int i = 0; i < MANY; i++) {
        char text[200];
        sprintf(text, "%*s%07d/%07d/", indent, "", i / 200, i % 200);
        ids[i] = name_string(note, (u64)text, FORM_OBJECT, NAME_NONE);
    }
    expect_distinct_ids();
}

static void call_paths_have_distinct_ids(void) {
    u16 first = rand() % (MAX_FUNCTIONS - 200);
    for (int i = 0; i < MANY; i++) ids[i] = longer_path(longer_path(0, first + i / 200), first + i % 200);
    expect_distinct_ids();
}

int main(int argc, char **argv) {
    return play((void (*[])(void)){every_spelling_has_the_same_leaf, numbered_names_have_distinct_ids,
                                   call_paths_have_distinct_ids, 0},
                argc, argv);
}
