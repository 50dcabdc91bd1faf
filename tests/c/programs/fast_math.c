// Built with ZYMASE_FAST_MATH=1: the values of exp, log and tanh inside a derivative, against libm's in long double.
#include "check.h"
#include <float.h>

enum { POINTS = 50000, ULPS = 3 };

static void expect_ulps(long double got, long double want, double epsilon, double least, const char *name) {
  const int is_special = !isfinite(want) || !isfinite(got);
  const long double error = is_special ? !(got == want || (isnan(got) && isnan(want))) * 1e9L
                                       : fabsl(got - want) / fmaxl(epsilon * fabsl(want), least);
  expect_within(error, 0, ULPS, name, __LINE__);
}

// The function at x through a derivative whose slope is checked too, wherever that is an ordinary number.
#define FUNCTION(type, function, exact, slope, EPSILON, LEAST, MOST)                                     \
  static void into_##function(const type *x, type *y) { *y = function(*x); }                             \
  static void at_##function(type x) {                                                                    \
    type y, dx = 0, dy = 1;                                                                              \
    __enzyme_autodiff((void *)into_##function, &x, &dx, &y, &dy);                                        \
    const long double want = exact(x);                                                                   \
    expect_ulps(y, fabsl(want) > MOST ? want * INFINITY : want, EPSILON, LEAST, #function);              \
    if (fabsl(slope) < MOST / 2) expect_within(dx, slope, 8 * EPSILON, "the slope of " #function, __LINE__); \
  }
#define BOTH_WIDTHS(function, slope)                                                  \
  FUNCTION(double, function, function##l, slope, DBL_EPSILON, DBL_TRUE_MIN, DBL_MAX) \
  FUNCTION(float, function##f, function##l, slope, FLT_EPSILON, FLT_TRUE_MIN, FLT_MAX)

BOTH_WIDTHS(exp, want)
BOTH_WIDTHS(log, 1.0L / x)
BOTH_WIDTHS(tanh, 1 - want * want)

static void everywhere(double x) { at_exp(x), at_expf(x), at_log(x), at_logf(x), at_tanh(x), at_tanhf(x); }

static double softplus_sum(const double *x) {
  double total = 0;
  for (int i = 0; i < N; i++) total += log(1 + exp(x[i])) * tanh(x[N - 1 - i]) / (2 + x[i]);
  return total;
}

int main(void) {
  const double edges[] = {0, 1, INFINITY, NAN, DBL_TRUE_MIN, DBL_MIN, DBL_MAX, FLT_TRUE_MIN, FLT_MAX, 709.78, 745.1, 88.72};
  for (unsigned i = 0; i < sizeof edges / sizeof *edges; i++) everywhere(edges[i]), everywhere(-edges[i]);
  for (int i = 0; i < POINTS; i++) {
    const double part = 2.0 * i / POINTS - 1;
    everywhere(3 * part), everywhere(110 * part), everywhere(760 * part), everywhere(exp2(1070 * part));
  }
  CHECK(softplus_sum);
  return finish();
}
