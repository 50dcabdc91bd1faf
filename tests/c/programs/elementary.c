// A derivative's own exp, log, sin, cos, tanh and pow are within one unit in the last place of those for long double,
// and have the same bits in lanes, in a loop and alone. The slope of w * f(x) in w is f(x).
#include "check.h"
#include <float.h>
#include <stdint.h>

#ifndef COUNT
#define COUNT 20000
#endif

static uint64_t state = 1;

static double uniform(double low, double high) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * (state >> 11) / 0x1p53;
}

static double any_size(int least, int most) { return ldexp(uniform(1, 2), (int)uniform(least, most)); }
static double any_sign(double size) { return uniform(0, 1) < 0.5 ? -size : size; }

static const double EDGES[] = {0,      -0.0,   1,     -1,    2,    -2,        3,         0.5,      12,     -12.5, 1e5,
                               1e22,   709.78, 710,   -745,  -746, 88.72,     89,        -103.9,   -104,   19,    20,
                               5e-324, 1e-310, 1e-45, 1e-40, NAN,  -INFINITY, INFINITY,  DBL_MAX,  FLT_MAX};
enum { EDGE_COUNT = sizeof EDGES / sizeof *EDGES };

static double units_apart(long double found, long double wanted, int digits, int least, long double most) {
  if (isnan(wanted) || isnan(found)) return isnan(wanted) && isnan(found) ? 0 : INFINITY;
  if (!signbit(found) != !signbit(wanted)) return INFINITY;
  if (isinf(found) || isinf(wanted)) return isinf(found) && fabsl(wanted) > most ? 0 : INFINITY;
  const int exponent = wanted == 0 || ilogbl(wanted) < least ? least : ilogbl(wanted);
  return ldexpl(fabsl(found - wanted), digits - 1 - exponent);
}

#define CHECK_FUNCTION(name, real, LIMITS, call, exact, first, second)                                                  \
  static real name##_sum(const real *w, const real *xs, const real *ys, int count) {                                   \
    real sum = 0;                                                                                                      \
    for (int i = 0; i < count; i++) {                                                                                  \
      const real x = xs[i], y = ys[i];                                                                                 \
      (void)y, sum += w[i] * call;                                                                                     \
    }                                                                                                                  \
    return sum;                                                                                                        \
  }                                                                                                                    \
  static real name##_one(const real *w, real x, real y) { return (void)y, *w * call; }                                 \
  static void name(void) {                                                                                             \
    static real w[COUNT], xs[COUNT], ys[COUNT], together[COUNT];                                                       \
    for (int i = 0; i < COUNT; i++) {                                                                                  \
      const int is_edge = i < EDGE_COUNT * EDGE_COUNT;                                                                 \
      xs[i] = is_edge ? EDGES[i % EDGE_COUNT] : (first), ys[i] = is_edge ? EDGES[i / EDGE_COUNT] : (second);           \
      together[i] = -0.0;                                                                                              \
    }                                                                                                                  \
    __enzyme_autodiff((void *)name##_sum, enzyme_dup, w, together, enzyme_const, xs, enzyme_const, ys, COUNT);         \
    double worst = 0;                                                                                                  \
    int differing = 0;                                                                                                 \
    for (int i = 0; i < COUNT; i++) {                                                                                  \
      const long double x = xs[i], y = ys[i];                                                                          \
      real alone = -0.0;                                                                                               \
      __enzyme_autodiff((void *)name##_one, enzyme_dup, w, &alone, enzyme_const, xs[i], enzyme_const, ys[i]);          \
      differing += memcmp(&alone, &together[i], sizeof alone) != 0 && !(isnan(alone) && isnan(together[i]));           \
      const double error = units_apart(alone, ((void)y, exact), LIMITS##_MANT_DIG, LIMITS##_MIN_EXP - 1, LIMITS##_MAX);\
      if (error >= 1) printf("%s(%La, %La) gives %a\n", #name, x, y, (double)alone);                                   \
      worst = fmax(worst, error);                                                                                      \
    }                                                                                                                  \
    if (getenv("SHOW_ERRORS")) printf("%s: %.3f units\n", #name, worst);                                               \
    EXPECT(floor(worst), 0);                                                                                           \
    EXPECT(differing, 0);                                                                                              \
  }

#define CHECK_BOTH(name, function, first, second, ...)                                                                 \
  CHECK_FUNCTION(name##_f64, double, DBL, function(__VA_ARGS__), function##l(__VA_ARGS__), first, second)              \
  CHECK_FUNCTION(name##_f32, float, FLT, function##f(__VA_ARGS__), function##l(__VA_ARGS__), first, second)

static double angle(int i) {
  return any_sign(i % 3 == 0 ? uniform(0, 7) : i % 3 == 1 ? any_size(-30, 20) : (int)uniform(1, 60000) * M_PI_2);
}

static double base(int i) { return i % 4 == 0 ? uniform(0.5, 2) : i % 4 == 1 ? any_size(-90, 90) : uniform(-9, 9); }

CHECK_BOTH(exponential, exp, i % 3 ? any_sign(any_size(-30, 7)) : uniform(-750, 712), 0, x)
CHECK_BOTH(logarithm, log, i % 3 == 0 ? uniform(0.3, 3) : i % 3 == 1 ? any_size(-1074, 1023) : any_size(-149, 127), 0, x)
CHECK_BOTH(sine, sin, angle(i), 0, x)
CHECK_BOTH(cosine, cos, angle(i), 0, x)
CHECK_BOTH(hyperbolic, tanh, any_sign(i % 2 ? uniform(0, 1.5) : any_size(-40, 5)), 0, x)
CHECK_BOTH(power, pow, base(i), i % 4 == 2 ? (int)uniform(-14, 14) : uniform(-14, 14), x, y)

int main(void) {
  exponential_f64(), logarithm_f64(), sine_f64(), cosine_f64(), hyperbolic_f64(), power_f64();
  exponential_f32(), logarithm_f32(), sine_f32(), cosine_f32(), hyperbolic_f32(), power_f32();
  return finish();
}
