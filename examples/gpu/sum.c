/* The reference for sum.hip. docs/cli.md has the command that checks them. */
void sum(unsigned *out, const unsigned *in, int n) {
    *out = 0;
    for (int i = 0; i < n; i++)
        *out += in[i];
}
