// Each row of the slope table over the whole exponent range, against closed forms in `long double`.
// The result and the direction are scaled, as a change of units would, so a slope may be out of range by itself.
#define _GNU_SOURCE
#include "check.h"
#include <float.h>

typedef long double Wide;
_Static_assert(LDBL_MAX_EXP >= 16384, "it must hold the cube of any double");

#define ROOT_PI 1.7724538509055160272981674833411452L
#define SQUARE(x) ((x) * (x))

// The value, in which `F` picks a function's width, and its slopes in `a` and in `b`.
#define ROWS(ROW, F)                                                                                         \
  ROW(a * b, b, a) ROW(a / b, 1 / b, -a / (b * b)) ROW(1 / a, -1 / (a * a), 0) ROW(-3 / a, 3 / (a * a), 0)   \
  ROW(F(fma)(a, b, a), b + 1, a) ROW(a - b, 1, -1) ROW(F(fabs)(a), copysignl(1, a), 0)                        \
  ROW(F(copysign)(a, b), copysignl(1, a * b), 0) ROW(F(fmax)(a, b), a > b, b > a)                            \
  ROW(F(fdim)(a, b), a > b, -(a > b)) ROW(F(fmod)(a, b), 1, -roundl((a - fmodl(a, b)) / b))                   \
  ROW(F(sqrt)(a), 0.5L / sqrtl(a), 0) ROW(F(cbrt)(a), cbrtl(a) / (3 * a), 0)                                  \
  ROW(F(hypot)(a, b), a / hypotl(a, b), b / hypotl(a, b))                                                    \
  ROW(F(pow)(a, b), b * powl(a, b) / a, powl(a, b) * logl(a)) ROW(F(pow)(a, -1.5), -1.5L * powl(a, -2.5L), 0) \
  ROW(F(pow)(a, 0.25), powl(a, -0.75L) / 4, 0) ROW(F(pow)(a, 2.5), 2.5L * powl(a, 1.5L), 0)                   \
  ROW(F(__builtin_powi)(a, -3), -3 / SQUARE(a * a), 0) ROW(F(__builtin_powi)(a, 5), 5 * SQUARE(a * a), 0)     \
  ROW(F(__builtin_powi)(a, minus_two), -2 / (a * a * a), 0) ROW(F(ldexp)(a, 100 * minus_two), 0x1p-200L, 0)   \
  ROW(F(exp)(a), expl(a), 0) ROW(F(exp2)(a), exp2l(a) * logl(2), 0) ROW(F(exp10)(a), exp10l(a) * logl(10), 0) \
  ROW(F(expm1)(a), expl(a), 0) ROW(F(log)(a), 1 / a, 0) ROW(F(log2)(a), 1 / (a * logl(2)), 0)                 \
  ROW(F(log10)(a), 1 / (a * logl(10)), 0) ROW(F(log1p)(a), 1 / (1 + a), 0)                                    \
  ROW(F(sin)(a), cosl(a), 0) ROW(F(cos)(a), -sinl(a), 0) ROW(F(tan)(a), 1 / SQUARE(cosl(a)), 0)               \
  ROW(F(asin)(a), 1 / sqrtl(1 - a * a), 0) ROW(F(acos)(a), -1 / sqrtl(1 - a * a), 0)                          \
  ROW(F(atan)(a), 1 / (1 + a * a), 0) ROW(F(atan2)(a, b), b / (a * a + b * b), -a / (a * a + b * b))          \
  ROW(F(sinh)(a), coshl(a), 0) ROW(F(cosh)(a), sinhl(a), 0) ROW(F(tanh)(a), 1 / SQUARE(coshl(a)), 0)          \
  ROW(F(asinh)(a), 1 / sqrtl(a * a + 1), 0) ROW(F(acosh)(a), 1 / sqrtl(a * a - 1), 0)                         \
  ROW(F(atanh)(a), 1 / (1 - a * a), 0) ROW(F(erf)(a), 2 * expl(-a * a) / ROOT_PI, 0)                          \
  ROW(F(erfc)(a), -2 * expl(-a * a) / ROOT_PI, 0)                                                            \
  /* Formulas in which a divisor's adjoint leaves the range half way. */                                     \
  ROW(1 / (1 + F(exp)(-a)), expl(-a) / SQUARE(1 + expl(-a)), 0) ROW(1 / (a * a * a), -3 / SQUARE(a * a), 0)   \
  ROW(b / (1 + a * a), -2 * a * b / SQUARE(1 + a * a), 1 / (1 + a * a))

static volatile int minus_two = -2;

#define VALUE(value, ...) if (row-- == 0) return scale * (value);
#define SLOPES(value, in_a, in_b) if (row-- == 0) return operand ? (in_b) : (in_a);
#define NAME(value, ...) #value,
#define SINGLE(name) name##f
#define DOUBLE(name) name

static float single(int row, float scale, float a, float b) { ROWS(VALUE, SINGLE) abort(); }
static double twice(int row, double scale, double a, double b) { ROWS(VALUE, DOUBLE) abort(); }
static Wide slope(int row, int operand, Wide a, Wide b) { ROWS(SLOPES, DOUBLE) abort(); }
static const char *const NAMES[] = {ROWS(NAME, DOUBLE)};
enum { ROW_COUNT = sizeof NAMES / sizeof *NAMES, FORMULAS = 3 };

void __enzyme_autodiff_single(void *, ...), __enzyme_autodiff_twice(void *, ...);
float __enzyme_fwddiff_single(void *, ...);
static float single_at(int row, const float *x) { return single(row, x[2], x[0], x[1]); }
static double twice_at(int row, const double *x) { return twice(row, x[2], x[0], x[1]); }

static int is_normal(Wide number, int limit) { return isfinite(number) && number != 0 && abs(ilogbl(number)) < limit; }

// Half are of moderate size, where the exponentials cross the range. They have few digits, so both widths hold them.
static double draw(int limit) {
  int span = rand() % 2 ? limit : 10;
  return ldexp((rand() % 2 ? 1 : -1) * (1 + rand() % 4096 / 4096.0), rand() % (2 * span) - span);
}

enum Scaling { NONE, UNITS, ANY };

static double factor(enum Scaling scaling, int units, int limit) {
  return ldexp(1, scaling == NONE ? 0 : scaling == UNITS ? units : rand() % (2 * limit) - limit);
}

// Returns how many slopes it could check.
static int check_point(int row, int is_single) {
  int limit = (is_single ? FLT_MAX_EXP : DBL_MAX_EXP) - 8, checked = 0;
  double a = draw(limit), b = draw(limit), value = is_single ? single(row, 1, a, b) : twice(row, 1, a, b);
  if (a == b || !is_normal(value, limit)) return 0;
  // Any other scale would show where a formula's own inner values underflow.
  enum Scaling scaling = rand() % (row < ROW_COUNT - FORMULAS ? 3 : 2);
  double scale = factor(scaling, -ilogb(value), limit), wide[] = {a, b, scale}, gradient[3] = {0};
  if (!is_normal((Wide)value * scale, limit)) return 0;
  float narrow[] = {a, b, scale}, narrow_gradient[3] = {0};
  if (is_single) __enzyme_autodiff_single(single_at, enzyme_const, row, narrow, narrow_gradient);
  else __enzyme_autodiff_twice(twice_at, enzyme_const, row, wide, gradient);
  for (int operand = 0; operand < 2; operand++) {
    Wide want = slope(row, operand, a, b), tolerance = is_single ? 2e-5 : 1e-12;
    if (is_normal(want * scale, limit)) {
      Wide got = is_single ? narrow_gradient[operand] : gradient[operand];
      expect_within(got / (want * scale), 1, tolerance, NAMES[row], -is_single), checked++;
    }
    double step = factor(scaling, ilogb(wide[operand]), limit), direction[3] = {0};
    float narrow_direction[3] = {0};
    narrow_direction[operand] = direction[operand] = step;
    if (is_normal(want * step, limit) && is_normal(want * step * scale, limit)) {
      Wide got = is_single ? __enzyme_fwddiff_single(single_at, enzyme_const, row, narrow, narrow_direction)
                           : __enzyme_fwddiff(twice_at, enzyme_const, row, wide, direction);
      expect_within(got / (want * step * scale), 1, tolerance, NAMES[row], 2 + is_single), checked++;
    }
  }
  return checked;
}

int main(void) {
  for (int row = 0; row < ROW_COUNT; row++) {
    for (int is_single = 0; is_single < 2; is_single++) {
      int checked = 0;
      for (int point = 0; point < 40000; point++) checked += check_point(row, is_single);
      expect_within(checked > 100, 1, 0, NAMES[row], __LINE__);
    }
  }
  return finish();
}
