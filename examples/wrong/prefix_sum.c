/* Running sums, two at a time. The last element of an odd count is never written.
 * A pointer needs a type and a size:
 *
 *   assay check examples/wrong/prefix_sum.c --args '{"n": {"range": [0, 100]},
 *     "in": {"type": "u32", "count": "n", "access": "in"}, "out": {"type": "u32", "count": "n", "access": "out"}}'
 */
void src(unsigned *out, const unsigned *in, int n) {
    unsigned sum = 0;
    for (int i = 0; i < n; i++)
        out[i] = sum += in[i];
}

void tgt(unsigned *out, const unsigned *in, int n) {
    unsigned sum = 0;
    for (int i = 0; i + 1 < n; i += 2) {
        out[i] = sum + in[i];
        out[i + 1] = sum += in[i] + in[i + 1];
    }
}
