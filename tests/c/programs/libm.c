// Every function of libm, in all three precisions, against differences of the library's own `long double` values.
#define _GNU_SOURCE
#include "check.h"
#include <complex.h>

typedef long double Long;
Long __enzyme_fwddiff_long(void *, ...);

// Each row is one result, of `x` and `y`. `F` gives a function its suffix.
#define REAL(ROW, F)                                                                                                   \
  ROW(F(sin)(x)) ROW(F(cos)(x)) ROW(F(tan)(x)) ROW(F(asin)(x)) ROW(F(acos)(x)) ROW(F(atan)(x)) ROW(F(atan2)(x, y))     \
  ROW(F(sinh)(x)) ROW(F(cosh)(x)) ROW(F(tanh)(x)) ROW(F(asinh)(x)) ROW(F(acosh)(2 + x)) ROW(F(atanh)(x))               \
  ROW(F(exp)(x)) ROW(F(exp2)(x)) ROW(F(exp10)(x)) ROW(F(expm1)(x)) ROW(F(log)(y)) ROW(F(log2)(y)) ROW(F(log10)(y))     \
  ROW(F(log1p)(x)) ROW(F(pow)(y, x)) ROW(F(sqrt)(y)) ROW(F(cbrt)(x)) ROW(F(hypot)(x, y)) ROW(F(fabs)(x))               \
  ROW(F(fma)(x, y, x)) ROW(F(fmod)(y, x)) ROW(F(remainder)(y, x)) ROW(F(drem)(y, x)) ROW(F(remquo)(y, x, &n) * n)      \
  ROW(F(fmin)(x, y)) ROW(F(fmax)(x, y)) ROW(F(fmaxmag)(x, y)) ROW(F(fminimum)(x, y)) ROW(F(fdim)(y, x))                \
  ROW(F(fmaximum_mag_num)(x, -y)) ROW(F(fmaximum_mag_num)(x, NAN))                                                     \
  ROW(F(fminimum_mag_num)(x, -y)) ROW(F(fminimum_mag_num)(NAN, y))                                                     \
  ROW(F(copysign)(y, x)) ROW(F(nextafter)(x, y)) ROW(F(nexttoward)(x, 9)) ROW(F(nextup)(x))                            \
  ROW(x * (F(floor)(y) + F(ceil)(y) + F(trunc)(y) + F(round)(y) + F(rint)(y) + F(nearbyint)(y) + F(roundeven)(y)))     \
  ROW(x * (F(lround)(y) + F(llrint)(y) + F(ilogb)(y) + F(logb)(y) + isnan(y) + !!signbit(x) + isfinite(y)))            \
  ROW(F(ldexp)(x, 3)) ROW(F(scalbn)(x, -2)) ROW(F(scalbln)(x, 4)) ROW(F(significand)(x)) ROW(F(frexp)(y, &n) * n)      \
  ROW((F(modf)(y, &a) * x + a)) ROW((F(sincos)(x, &a, &b), a * y + b))                                                 \
  ROW(F(erf)(x)) ROW(F(erfc)(x)) ROW(F(lgamma)(x)) ROW(F(lgamma)(40 * y)) ROW(F(tgamma)(x)) ROW(F(tgamma)(3 * y))      \
  ROW(F(gamma)(x)) ROW(F(scalb)(x, 3))                                                                                 \
  ROW(F(j0)(y)) ROW(F(j1)(y)) ROW(F(jn)(3, y)) ROW(F(y0)(y)) ROW(F(y1)(y)) ROW(F(yn)(2, y))

#define PARTS(ROW, F, z) ROW((w = (z), F(creal)(w) + 3 * F(cimag)(w)))
#define COMPLEX(ROW, F)                                                                                                \
  ROW(F(cabs)(z)) ROW(F(carg)(z)) PARTS(ROW, F, z * z) PARTS(ROW, F, (z + 2) / F(conj)(z)) PARTS(ROW, F, F(cproj)(z))  \
  PARTS(ROW, F, F(cexp)(z)) PARTS(ROW, F, F(clog)(z)) PARTS(ROW, F, F(clog10)(z)) PARTS(ROW, F, F(csqrt)(z))           \
  PARTS(ROW, F, F(cpow)(z, z)) PARTS(ROW, F, F(csin)(z)) PARTS(ROW, F, F(ccos)(z)) PARTS(ROW, F, F(ctan)(z))           \
  PARTS(ROW, F, F(csinh)(z)) PARTS(ROW, F, F(ccosh)(z)) PARTS(ROW, F, F(ctanh)(z)) PARTS(ROW, F, F(casin)(z))          \
  PARTS(ROW, F, F(cacos)(z)) PARTS(ROW, F, F(catan)(z)) PARTS(ROW, F, F(casinh)(z)) PARTS(ROW, F, F(cacosh)(z))        \
  PARTS(ROW, F, F(catanh)(z))

#define STORE(value) *out++ = value;
#define NAME(value) #value,
#define PLAIN(name) name
#define SINGLE(name) name##f
#define LONG(name) name##l

static const char *const NAMES[] = {REAL(NAME, PLAIN) COMPLEX(NAME, PLAIN)};
enum { ROWS = sizeof NAMES / sizeof *NAMES };

#define TABLE(name, T, F)                          \
  static void name(const T *in, T *out) {          \
    T x = in[0], y = in[1], a, b;                  \
    T complex z = __builtin_complex(x, y), w;      \
    int n;                                         \
    REAL(STORE, F) COMPLEX(STORE, F)               \
  }

TABLE(in_single, float, SINGLE)
TABLE(in_double, double, PLAIN)
TABLE(in_long, long double, LONG)

static Long slope(const Long *at, int index, int row) {
  const Long step = 1e-4L;
  Long in[2] = {at[0], at[1]}, out[4][ROWS];
  for (int i = 0; i < 4; i++) in[index] = at[index] + (i < 2 ? i - 2 : i - 1) * step, in_long(in, out[i]);
  return (8 * (out[2][row] - out[1][row]) - (out[3][row] - out[0][row])) / (12 * step);
}

#define COMPARE(table, T, tolerance)                                                                    \
  for (int row = 0; row < ROWS; row++) {                                                                \
    T in[2] = {at[0], at[1]}, din[2] = {0, 0}, out[ROWS], dout[ROWS] = {0}, plain[ROWS];                \
    dout[row] = 1, table(in, plain);                                                                    \
    __enzyme_autodiff(table, in, din, out, dout);                                                       \
    expect_within(out[row], plain[row], tolerance * 1e-2, NAMES[row], __LINE__);                        \
    for (int i = 0; i < 2; i++) expect_within(din[i], slope(at, i, row), tolerance, NAMES[row], __LINE__); \
    const Long along = din[0] + 2 * din[1];                                                             \
    din[0] = 1, din[1] = 2;                                                                             \
    __enzyme_fwddiff(table, in, din, out, dout);                                                        \
    expect_within(dout[row], along, tolerance, NAMES[row], __LINE__);                                   \
  }

static double special(double x) { return lgamma(x) + j1(x) + cimag(csqrt(x + 2 * I)); }
static double slope_of_special(double x) { return __enzyme_autodiff(special, x); }
static double second_derivatives(const double *x) { return slope_of_special(x[0]) * slope_of_special(x[1]); }

static Long precise(Long x) { return exp2l(x) + log10l(x) + cbrtl(x) + erfl(x) + lgammal(x); }

static Long saved[2];
typedef struct { Long value; int count; } Counted;
static double long_memory(const double *x) {
  Counted *items = malloc(N * sizeof *items), copy[N];
  for (int i = 0; i < N; i++) items[i] = (Counted){x[i] * (i ? items[i - 1].value : 1), i};
  memcpy(copy, items, sizeof copy), free(items);
  saved[copy[1].count] = copy[5].value;
  return sinl(saved[1]) + copy[copy[3].count].value;
}

int main(void) {
  const Long points[][2] = {{0.375, 1.75}, {-0.625, 2.3125}};
  for (int point = 0; point < 2; point++) {
    const Long *at = points[point];
    COMPARE(in_single, float, 1e-4)
    COMPARE(in_double, double, 1e-11)
    COMPARE(in_long, Long, 1e-11)
  }
  CHECK(second_derivatives);
  CHECK(long_memory);
  const Long euler = 0.577215664901532860606512L, pi = 3.141592653589793238462643L;
  EXPECT_WITHIN(__enzyme_fwddiff_long(precise, 1.0L, 1.0L), 2 * logl(2) + 1 / logl(10) + 1.0L / 3 + 2 / sqrtl(pi) / expl(1) - euler, 1e-18);
  return finish();
}
