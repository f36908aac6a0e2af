/* Every function that loaded code may call. */
#include "worker/runner/runner.h"

#include <string.h>

/* clang-format off */
#define REAL(X, name) X(name) X(name##f)
#define LIBM(X) \
    REAL(X, acos) REAL(X, asin) REAL(X, atan) REAL(X, atan2) REAL(X, cos) REAL(X, sin) REAL(X, tan) \
    REAL(X, acosh) REAL(X, asinh) REAL(X, atanh) REAL(X, cosh) REAL(X, sinh) REAL(X, tanh) REAL(X, sincos) \
    REAL(X, exp) REAL(X, exp2) REAL(X, exp10) REAL(X, expm1) REAL(X, frexp) REAL(X, ilogb) REAL(X, ldexp) \
    REAL(X, log) REAL(X, log10) REAL(X, log1p) REAL(X, log2) REAL(X, logb) REAL(X, modf) REAL(X, scalbn) \
    REAL(X, scalbln) REAL(X, cbrt) REAL(X, fabs) REAL(X, hypot) REAL(X, pow) REAL(X, sqrt) REAL(X, erf) \
    REAL(X, erfc) REAL(X, lgamma) REAL(X, tgamma) REAL(X, ceil) REAL(X, floor) REAL(X, nearbyint) \
    REAL(X, rint) REAL(X, lrint) REAL(X, llrint) REAL(X, round) REAL(X, lround) REAL(X, llround) \
    REAL(X, roundeven) REAL(X, trunc) REAL(X, fmod) REAL(X, remainder) REAL(X, remquo) REAL(X, copysign) \
    REAL(X, nan) REAL(X, nextafter) REAL(X, nexttoward) REAL(X, fdim) REAL(X, fmax) REAL(X, fmin) \
    REAL(X, fma) REAL(X, fmaximum) REAL(X, fminimum) REAL(X, fmaximum_num) REAL(X, fminimum_num)

#define LIBC(X) \
    X(memcpy) X(memmove) X(memset) X(memcmp) X(bcmp) X(memchr) X(memrchr) X(mempcpy) X(strlen) X(strnlen) \
    X(strcmp) X(strncmp) X(strchr) X(strrchr) X(strcpy) X(stpcpy) X(strncpy) X(stpncpy) X(strcat) \
    X(strncat) X(strstr) X(strspn) X(strcspn) X(strpbrk) X(abs) X(labs) X(llabs) X(div) X(ldiv) X(lldiv) \
    X(tolower) X(toupper) X(__ctype_b_loc) X(__ctype_tolower_loc) X(__ctype_toupper_loc)

/* LLVM computes some half and bfloat operations in a wider type, fp128 among them. */
#define BUILTINS(X) \
    X(__ashlti3) X(__ashrti3) X(__lshrti3) X(__multi3) X(__divti3) X(__modti3) X(__udivti3) X(__umodti3) \
    X(__divmodti4) X(__udivmodti4) X(__mulodi4) X(__muloti4) X(__clzti2) X(__ctzti2) X(__popcountti2) \
    X(__fixsfti) X(__fixdfti) X(__fixunssfti) X(__fixunsdfti) X(__floattisf) X(__floattidf) \
    X(__floatuntisf) X(__floatuntidf) X(__extendhfsf2) X(__truncsfhf2) X(__truncdfhf2) X(__gnu_h2f_ieee) \
    X(__gnu_f2h_ieee) X(__extendbfsf2) X(__truncsfbf2) X(__truncdfbf2) X(__powisf2) X(__powidf2) \
    X(__mulsc3) X(__muldc3) X(__divsc3) X(__divdc3) X(__addtf3) X(__subtf3) X(__multf3) X(__divtf3) \
    X(__extendhftf2) X(__extendsftf2) X(__extenddftf2) X(__trunctfhf2) X(__trunctfsf2) X(__trunctfdf2) \
    X(fmaf128) BUILTINS_SINCE_22(X)
/* clang-format on */

#if ASSAY_LLVM >= 22
#define BUILTINS_SINCE_22(X) X(__extendhfdf2) X(__trunctfbf2)
#else
#define BUILTINS_SINCE_22(X)
#endif

/* Only the addresses matter, so each is declared under another name, without its type. */
#define DECLARE(name) void library_##name(void) __asm__(#name);
LIBM(DECLARE)
LIBC(DECLARE)
BUILTINS(DECLARE)

static void on_abort(void) {
    guard_raise((struct fault){FAULT_ABORT, -1, 0});
}

static void on_smashed_stack(void) {
    guard_raise((struct fault){FAULT_STACK_SMASHED, -1, 0});
}

#define ROW(name) {#name, library_##name},
static const struct {
    const char *name;
    void (*function)(void);
} symbols[] = {{"abort", on_abort},
               {"__assert_fail", on_abort},
               {"__stack_chk_fail", on_smashed_stack},
               LIBM(ROW) LIBC(ROW) BUILTINS(ROW)};

void *symbol_find(const char *name) {
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        if (!strcmp(symbols[i].name, name))
            return (void *)symbols[i].function;
    return NULL;
}
