/* Everyday C, for test_ordinary_c.py. A `//` line before a function describes its arguments: `NAME
 * LOW..HIGH`, or `NAME ACCESS TYPE COUNT`. `fast` marks one that is also compiled with -ffast-math.
 * BUG(right, wrong) is a fault that must be found. */
#include <assert.h>
#include <complex.h>
#include <ctype.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef WRONG
#define BUG(right, wrong) wrong
#else
#define BUG(right, wrong) right
#endif

// s in i8 n, n 0..40
int count_words(const char *s, int n) {
    int words = 0;
    for (int i = 0, inside = 0; i < n; i++) {
        bool blank = s[i] == ' ' || s[i] == BUG('\t', '\v') || s[i] == '\n';
        words += !blank && !inside;
        inside = !blank;
    }
    return words;
}

// s inout i8 n, n 0..100
void upper_case(char *s, size_t n) {
    for (size_t i = 0; i < n; i++)
        if (s[i] >= 'a' && s[i] BUG(<=, <) 'z')
            s[i] -= 32;
}

// s inout i8 n, n 0..100
int with_ctype(char *s, size_t n) {
    int digits = 0;
    for (size_t i = 0; i < n; i++) {
        digits += isdigit((unsigned char)s[i]) != 0;
        digits += isspace((unsigned char)s[i]) || BUG(isalpha, isalnum)((unsigned char)s[i]);
        s[i] = (char)tolower((unsigned char)s[i]);
    }
    return digits;
}

// s in i8 12
int keyword(const char *s) {
    static const char *const words[] = {"if", "do", "a", "", "while"};
    char word[13] = {0};
    memcpy(word, s, 12);
    for (int i = 0; i < 5; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    return strchr(word, '=') ? -(int)strlen(word) : BUG(-99, -98);
}

// s in i8 12
long search_text(const char *s) {
    char text[13] = {0};
    memcpy(text, s, 12);
    const char *found = strstr(text, "a"), *mark = strpbrk(text, ",;");
    return (found ? found - text : -1) + 16 * strspn(text, "0123456789") +
           256 * strcspn(text, BUG(" \n", " ")) + (mark != NULL) + !strstr(text, text + 6);
}

// s in i8 n, n 0..12
long parse_number(const char *s, int n) {
    long value = 0;
    const char *end = s + n;
    bool negative = s < end && *s == '-';
    for (s += negative; s < end && (unsigned)(*s - '0') < BUG(10, 11); s++)
        value = value * 10 + *s - '0';
    return negative ? -value : value;
}

// out out i8 12
char *print_number(int value, char *out) {
    char digits[12], *at = digits + sizeof digits;
    unsigned size = value < 0 ? -(unsigned)value : (unsigned)value;
    *--at = 0;
    do
        *--at = (char)('0' + size % 10);
    while ((size /= 10) > BUG(0, 1));
    if (value < 0)
        *--at = '-';
    return strcpy(out, at); // NOLINT(clang-analyzer-security.insecureAPI.strcpy): the call under test
}

// in in i8 3*n, out out i8 4*n, n 0..30
void base64(const uint8_t *in, char *out, int n) {
    static const char digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" BUG("+/", "-/");
    for (int i = 0; i < n; i++, in += 3)
        for (int k = 0; k < 4; k++)
            *out++ = digits[(in[0] << 16 | in[1] << 8 | in[2]) >> (18 - 6 * k) & 63];
}

// out out i8 4
int utf8(uint32_t code, uint8_t *out) {
    int count = code < 0x80 ? 1 : code < BUG(0x800, 0x801) ? 2 : code < 0x10000 ? 3 : code < 0x110000 ? 4 : 0;
    for (int i = count - 1; i > 0; i--, code >>= 6)
        out[i] = 0x80 | (code & 63);
    if (count)
        out[0] = count == 1 ? code : (0xf00 >> count) | code;
    return count;
}

// a in i8 n, b in i8 m, n 0..12, m 0..12
int edit_distance(const char *a, int n, const char *b, int m) {
    int row[m + 1];
    for (int j = 0; j <= m; j++)
        row[j] = j;
    for (int i = 1; i <= n; i++) {
        int corner = row[0]++;
        for (int j = 1; j <= m; j++) {
            int best = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1,
                swap = corner + BUG((a[i - 1] != b[j - 1]), 1);
            corner = row[j];
            row[j] = swap < best ? swap : best;
        }
    }
    return row[m];
}

struct point {
    float x, y, z;
};

// fast
struct point cross(struct point a, struct point b) {
    return (struct point){a.y * b.z - a.z * b.y, a.z * b.x BUG(-, +) a.x * b.z, a.x * b.y - a.y * b.x};
}

struct padded {
    char tag;
    int value;
    short extra;
};

//
struct padded make_padded(char tag, int value) {
    struct padded made;
    made.tag = tag;
    made.value = value;
    made.extra = (short)(value >> BUG(16, 15));
    return made;
}

struct record {
    char kind;
    long id;
    double weight;
    short marks[5];
};

//
struct record update_record(struct record given, short mark) {
    given.marks[given.kind & 3] = mark;
    given.weight *= BUG(0.5, 0.25);
    given.id ^= given.kind;
    return given;
}

struct flags {
    unsigned ready : 1, level : 3;
    int offset : 11;
    unsigned long rest : 40;
};

//
struct flags step_flags(struct flags f, int by) {
    f.level += f.ready;
    f.offset = BUG(f.offset, (f.offset & 1023)) / 2 + (by & 63);
    f.rest >>= f.level;
    return f;
}

//
unsigned fresh_bit_fields(unsigned a, int b) {
    struct flags f;
    f.level = a;
    f.offset = b;
    f.ready = a > BUG(7, 8);
    return f.ready ? f.level : (unsigned)f.offset;
}

// fast
float inverse_root(float x) {
    union {
        float f;
        uint32_t i;
    } u = {x};
    u.i = BUG(0x5f3759df, 0x5f3759ff) - (u.i >> 1);
    return u.f * (1.5f - 0.5f * x * u.f * u.f);
}

struct __attribute__((packed)) header {
    uint8_t version;
    uint32_t length;
    uint16_t port;
};

// h in i8 7
uint64_t read_header(const struct header *h) {
    return h->version == 4 ? __builtin_bswap32(h->length) : BUG(__builtin_bswap16(h->port), h->port);
}

//
int days_in_month(int month, int year) {
    switch (month) {
    case 2:
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % BUG(400, 800) == 0));
    case 4:
    case 6:
    case 9:
    case 11:
        return 30;
    default:
        return month >= 1 && month <= 12 ? 31 : -1;
    }
}

static const char *colour_name(unsigned colour) {
    switch (colour) {
    case 0:
        return "red";
    case 1:
        return "green";
    case 2:
        return "blue";
    case 3:
        return BUG("yellow", "yellOw");
    default:
        return "unknown colour";
    }
}

// out out i8 16
void name_colour(unsigned colour, char *out) {
    strncpy(out, colour_name(colour), 16);
}

static unsigned add(unsigned a, unsigned b) {
    return a + b;
}

static unsigned larger(unsigned a, unsigned b) {
    return a > b ? a : b;
}

static unsigned rotate(unsigned a, unsigned b) {
    return a << (b & 31) | a >> (-b & BUG(31, 15));
}

//
unsigned dispatch(unsigned which, unsigned a, unsigned b) {
    static unsigned (*const table[])(unsigned, unsigned) = {add, larger, rotate};
    return table[which % 3](a, b);
}

// code in i8 n, n 0..30
unsigned interpret(const uint8_t *code, int n, unsigned x) {
    static const void *const labels[] = {&&increment, &&twice, &&flip, &&done};
    int at = 0;
#define NEXT goto *labels[at < n ? code[at++] % 3 : 3]
    NEXT;
increment:
    x++;
    NEXT;
twice:
    x *= 2;
    NEXT;
flip:
    x = BUG(~x, -x);
    NEXT;
done:
    return x;
}

// to out i16 n, from in i16 n, n 1..50
void duff(short *to, const short *from, int n) {
    int rounds = (n + BUG(3, 4)) / 4;
    switch (n % 4) { // NOLINT(bugprone-switch-missing-default-case): Duff's device
    case 0:
        do {
            *to++ = *from++;
        case 3:
            *to++ = *from++;
        case 2:
            *to++ = *from++;
        case 1:
            *to++ = *from++;
        } while (--rounds > 0);
    }
}

// a inout i32 n, n 0..40
void insertion_sort(int *a, int n) {
    for (int i = 1; i < n; i++) {
        int value = a[i], j = i;
        for (; j > BUG(0, 1) && a[j - 1] > value; j--)
            a[j] = a[j - 1];
        a[j] = value;
    }
}

// a inout i32 n, n 0..40
void quicksort(int *a, int n) {
    if (n < BUG(2, 3))
        return;
    int pivot = a[n / 2], i = 0;
    for (int j = n - 1;; i++, j--) {
        while (a[i] < pivot)
            i++;
        while (a[j] > pivot)
            j--;
        if (i >= j)
            break;
        int swapped = a[i];
        a[i] = a[j];
        a[j] = swapped;
    }
    quicksort(a, i);
    quicksort(a + i, n - i);
}

// a in i32 n, n 0..60
const int *lower_bound(const int *a, size_t n, int key) {
    while (n) {
        size_t half = n / 2;
        if (a[half] BUG(<, <=) key)
            a += half + 1, n -= half + 1;
        else
            n = half;
    }
    return a;
}

// values in i32 n, n 0..16
unsigned linked_list(const unsigned *values, int n) {
    struct node {
        struct node *next;
        unsigned value;
    } nodes[16], *head = NULL;
    for (int i = 0; i < n; i++) {
        struct node **link = &head;
        while (*link && (*link)->value BUG(<, >) values[i])
            link = &(*link)->next;
        nodes[i] = (struct node){*link, values[i]};
        *link = &nodes[i];
    }
    unsigned hash = 0;
    for (; head; head = head->next)
        hash = hash * 31 + head->value;
    return hash;
}

// data in i8 n, n 0..64
uint32_t crc32(const uint8_t *data, size_t n) {
    uint32_t crc = ~0u;
    while (n--) {
        crc ^= *data++;
        for (int k = 0; k < 8; k++)
            crc = crc >> 1 ^ (BUG(0xedb88320, 0xedb88321) & -(crc & 1));
    }
    return ~crc;
}

// data in i8 n, n 0..100
uint64_t hash_words(const char *data, size_t n) {
    uint64_t hash = n, word = 0;
    for (; n >= 8; n -= 8, data += 8) {
        memcpy(&word, data, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    word = BUG(0, word);
    memcpy(&word, data, n);
    return hash + word;
}

// data in i8 n, counts out i32 16, n 0..200
void histogram(const uint8_t *data, int n, uint32_t *counts) {
    memset(counts, 0, BUG(16, 15) * sizeof *counts);
    for (int i = 0; i < n; i++)
        counts[data[i] >> 4]++;
}

// n 0..300
int count_primes(int n) {
    bool composite[301] = {false};
    int count = 0;
    for (int i = 2; i <= n; i++) {
        count += !composite[i];
        for (int k = i * i; k BUG(<=, <) n; k += i)
            composite[k] = true;
    }
    return count;
}

//
uint64_t multiply_modulo(uint64_t a, uint64_t b, uint64_t m) {
    return m ? (uint64_t)(BUG((unsigned __int128), ) a * b % m) : 0;
}

//
__int128 wide_arithmetic(__int128 a, long b) {
    return (a >> BUG(65, 64)) * b + (b > 0 ? a % b : 0);
}

//
uint64_t gcd(uint64_t a, uint64_t b) {
    while (b > BUG(0, 1)) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// out out i32 1
bool checked(int a, int b, bool saturate, int *out) {
    bool overflows = __builtin_mul_overflow(a, b, out);
    if (overflows && saturate)
        *out = (a < 0) != (b < 0) ? BUG(INT32_MIN, -INT32_MAX) : INT32_MAX;
    return overflows;
}

// flags in i8 n, n 0..70, flags 0..1
int count_true(const bool *flags, int n) {
    int count = 0;
    for (int i = BUG(0, 1); i < n; i++)
        count += flags[i];
    return count;
}

//
int bit_tricks(uint64_t x) {
    assert(x != 12345);
    return x ? __builtin_clzll(x) + __builtin_ctzll(x) * __builtin_popcountll(x) + __builtin_parityll(x) +
                   __builtin_ffs((int)x)
             : BUG(-1, 0);
}

//
int divide(int a, short b) {
    div_t both = div(a / 2, b | 1);
    return abs(both.quot) ^ BUG(both.rem, -both.rem);
}

unsigned calls;
static _Atomic unsigned ticket;
static _Thread_local unsigned last;

//
unsigned with_globals(unsigned x) {
    calls += BUG(x, 1);
    last ^= x;
    atomic_fetch_add(&ticket, x);
    return atomic_load(&ticket) + last;
}

//
_Float16 half_blend(_Float16 a, _Float16 b, _Float16 t) {
    return a + (b - a) * BUG(t, a);
}

// y inout f32 n, x in f32 n, n 0..200, fast
void saxpy(float *y, const float *x, float a, int n) {
    for (int i = 0; i < BUG(n, (n & ~1)); i++)
        y[i] += a * x[i];
}

// a in f64 n, b in f64 n, n 0..200, fast
double dot(const double *a, const double *b, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[BUG(i, i & ~64)];
    return sum;
}

// c out f32 n*n, a in f32 n*n, b in f32 n*n, n 0..12, fast
void matrix_product(int n, float c[n][n], const float a[n][n], const float b[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i][j] = 0;
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * BUG(b[k][j], b[j][k]);
        }
}

// x inout f32 n, n 1..40, fast
void softmax(float *x, int n) {
    float most = x[0], sum = 0;
    for (int i = 1; i < n; i++)
        most = fmaxf(most, x[i]);
    for (int i = 0; i < n; i++)
        sum += x[i] = expf(x[i] - most);
    for (int i = 0; i < n; i++)
        x[i] /= BUG(sum, (sum + 0.01f));
}

// x in f32 n, n 1..100, fast
float deviation(const float *x, int n) {
    float mean = 0, squares = 0;
    for (int i = 0; i < n; i++)
        mean += x[i];
    mean /= (float)n;
    for (int i = 0; i < n; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    return sqrtf(squares / (float)BUG(n, (n + 1)));
}

// x in f32 n, n 1..100, fast
int largest_at(const float *x, int n) {
    int best = 0;
    for (int i = 1; i < n; i++)
        if (x[i] BUG(>, >=) x[best])
            best = i;
    return best;
}

// fast
double haversine(double a, double b, double turn) {
    double h = pow(sin((b - a) / 2), 2) + cos(a) * BUG(cos, sin)(b) * pow(sin(turn / 2), 2);
    return 2 * atan2(sqrt(h), sqrt(1 - h));
}

// fast
float gelu(float x) {
    return 0.5f * x * (1 + tanhf(0.7978846f * (x + BUG(0.044715f, 0.04f) * x * x * x)));
}

//
double take_apart(double x) {
    int exponent = 0;
    double whole, part = modf(x, &whole);
    if (!isfinite(x))
        return isnan(x) ? 0 : copysign(1, x);
    return ldexp(frexp(whole, &exponent), exponent / 2) + BUG(floor, trunc)(part) + fmod(whole, 7) +
           nextafter(part, 2) + ilogb(whole + 0.5);
}

// fast
float complex complex_scale(float complex a, float complex b) {
    return a * crealf(b) + BUG(b, conjf(b));
}

// out out i8 n, x in f32 n, n 0..100, fast
void quantise(int8_t *out, const float *x, int n) {
    for (int i = 0; i < n; i++)
        out[i] = (int8_t)BUG(lrintf, lroundf)(fminf(fmaxf(x[i] * 16, -128), 127));
}

// out out i8 n, a in i8 n, b in i8 n, n 0..300
void blend(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t n) {
    for (size_t i = 0; i < n; i++) {
        int sum = a[i] + (b[i] + BUG(1, 0)) / 2;
        out[i] = sum > 255 ? 255 : sum;
    }
}

// out inout i32 n, table in i32 16, keys in i32 n, n 0..150
void masked_lookup(int *out, const int *table, const int *keys, int n) {
    for (int i = 0; i < n; i++)
        if (keys[i] BUG(>, >=) 0)
            out[i] = table[keys[i] & 15];
}

// grey out i8 n, rgb in i8 3*n, n 0..150
void to_grey(uint8_t *grey, const uint8_t *rgb, int n) {
    for (int i = 0; i < n; i++)
        grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + BUG(128, 127)) >> 8;
}

// a inout i32 n+by, n 0..100, by 0..20
void shift_in_place(unsigned *a, int n, int by) {
    for (int i = 0; i < n; i++)
        a[i + by] = a[i] + BUG(1, (by != 17));
}

typedef int lanes __attribute__((vector_size(16)));

//
lanes vector_extension(lanes a, lanes b) {
    return __builtin_shufflevector(a & (a > b), b >> 3, 0, 5, 2, BUG(7, 6));
}
