/* Stands in for libFuzzer under any compiler: gives a harness each file named, once. */
#include "tests/fuzzers/fuzzer.h"

#include <glib.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        g_autofree char *text = NULL;
        size_t length = 0;
        g_printerr("%s\n", argv[i]);
        if (!g_file_get_contents(argv[i], &text, &length, NULL))
            return 1;
        /* Without the NUL that GLib adds, which would hide a read past the end. */
        g_autofree uint8_t *bytes = g_memdup2(text, MAX(length, 1));
        LLVMFuzzerTestOneInput(bytes, length);
    }
    g_print("%u accepted\n", accepted_inputs);
    return 0;
}
