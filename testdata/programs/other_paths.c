/* Writes 4096 bytes to the file "out" through stdio, and reads most of them back. */
#include "ledger.h"

static char data[4096];

int main(void) {
    FILE *file = fopen("out", "w+");
    for (int i = 0; i < 32; i++) MUST(fwrite(data, 8, 16, file) == 16);
    MUST(fflush(file) == 0 && fseek(file, 96, SEEK_SET) == 0 && fread(data, 4, 1024, file) == 1000);
    fclose(file);
}
