// Functions that are not what their names suggest. With -DOTHER, this is the object that defines them.
#ifdef OTHER
int draws;
double hook(double x) { return x * x * x; }
double aliased_hook(double x) { return 5 * x; }
double gamma(double x) { return draws++, x * x; }
double j1(double x) { return x / 3; }
double jn(int n, double x) { return n * x; }
double drem(double x, double y) { return x * y; }
double finite(double x) { return 2 * x; }
void sincos(double x, double *s, double *c) { *s = x, *c = 2 * x; }
#else
#include "check.h"

// With -std=c11, math.h has none of these.
double gamma(double), j0(double), j1(double), drem(double, double), finite(double), significand(double);
double scalb(double, double);
void sincos(double, double *, double *);
extern int draws;

typedef struct { double a, b, c; } Three;
__attribute__((weak)) double hook(double x) { return x; }
__attribute__((weak)) Three kept(Three t, double x) { return (Three){t.a * x, t.b, x * x}; }
__attribute__((weak)) double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
static double fallback(double x) { return x * x; }
double aliased_hook(double) __attribute__((weak, alias("fallback")));
double aliased_kept(double) __attribute__((weak, alias("fallback")));
double (*volatile pointer)(double, int) = power;

static double unreplaced(double x) {
  const Three t = kept((Three){x, 1, 2}, x);
  return t.a + t.c + pointer(x, 3) + aliased_kept(x) + j0(x) + significand(x) + scalb(x, 2);
}

static double of_constants(double x, double c) {
  double s, t;
  sincos(c, &s, &t);
  return x * (hook(c) + aliased_hook(c) + gamma(c) + drem(c, c) + s + t);
}

static double calls_hook(double x) { return hook(x); }
static double calls_aliased(double x) { return aliased_hook(x); }
static double calls_gamma(double x) { return gamma(x); }
// At zero it has the value of libm's, and another slope.
static double calls_j1(double x) { return j1(x); }
static double calls_drem(double x) { return drem(x, 2); }
static double calls_sincos(double x) {
  double s, c;
  return sincos(x, &s, &c), s + c;
}
#ifdef LINKED
static double calls_finite(double x) { return finite(x); }
#endif

static double slope(int which) {
  switch (which) {
  case 0: return __enzyme_autodiff(calls_hook, 3.0); // stops: replaced.c:41:
  case 1: return __enzyme_fwddiff(calls_aliased, 3.0, 1.0); // stops: `aliased_hook (replaced by the linker)`
  case 2: return __enzyme_autodiff(calls_gamma, 3.0); // stops: replaced.c:43:
  case 3: return __enzyme_fwddiff(calls_j1, 0.0, 1.0); // stops: `j1 (not libm's)`
  case 4: return __enzyme_autodiff(calls_drem, 3.0); // stops: `drem (not libm's)`
  default: return __enzyme_autodiff(calls_sincos, 3.0); // stops: `sincos (not libm's)`
  }
}

int main(int count, char **arguments) {
  if (count > 1) return slope(atoi(arguments[1])), 0;
  const double bessel_j1_of_2 = 0.5767248077568734;
  EXPECT(__enzyme_autodiff(unreplaced, 2.0), 4 + 4 + 12 + 4 - bessel_j1_of_2 + 0.5 + 4);
  EXPECT(__enzyme_autodiff(of_constants, 1.0, enzyme_const, 2.0), 8 + 10 + 4 + 4 + 2 + 4), EXPECT(draws, 1);
#ifdef LINKED
  const double slopes[] = {27, 5, 6, 1.0 / 3, 2, 3};
  for (int i = 0; i < 6; i++) EXPECT(slope(i), slopes[i]);
  EXPECT(__enzyme_autodiff(calls_finite, 1.0), 2);
#endif
  return finish();
}
#endif
