/* Uses what compilers spell differently from version to version: pointers, attributes and intrinsics. */
struct sums {
    short low;
    int high;
};
static const unsigned char weights[4] = {3, 5, 7, 11};

int weigh(const unsigned char *restrict bytes, unsigned long n, _Bool negate) {
    struct sums sums = {1, 2};
    for (unsigned long i = 0; i < n; i++)
        sums.high += bytes[i] * weights[i % 4];
    return negate ? -sums.high : __builtin_popcount(sums.high) + sums.low;
}
