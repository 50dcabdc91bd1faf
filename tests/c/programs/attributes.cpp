// Enzyme's attributes, on each kind of declaration that takes them.
#include "check.h"

__attribute__((enzyme_inactive)) double step_size(double x) { return x / 8; }
__attribute__((enzyme_function_like("sin"))) double cheap_sine(double x) { return x; }
__attribute__((enzyme_nofree)) double twice(double x) { return 2 * x; }
[[enzyme_inactive]] static double later(double x);
static double later(double x) { return x * x; }
template <class T> __attribute__((enzyme_inactive)) T generic(T x) { return 3 * x; }
__attribute__((enzyme_inactive)) double defined;

struct Meter {
  double reading;
  __attribute__((enzyme_inactive)) explicit Meter(double x) : reading(x) {}
  __attribute__((enzyme_inactive)) static double scaled(double x) { return 5 * x; }
};

// The pass sees no definition of these.
namespace outside {
__attribute__((enzyme_inactive)) extern double declared;
__attribute__((enzyme_inactive)) double same(double);
__attribute__((enzyme_function_like("exp"))) double same_as_exp(double);
} // namespace outside
asm(".data\n.balign 8\n_ZN7outside8declaredE: .quad 0\n.text\n_ZN7outside4sameEd:\n_ZN7outside11same_as_expEd: ret");

#define SLOPE(expression, want)                                                 \
  do {                                                                          \
    struct Call { static double at(double x) { return expression; } };          \
    EXPECT(__enzyme_autodiff((void *)Call::at, 2.0), want);                     \
    EXPECT(__enzyme_fwddiff((void *)Call::at, 2.0, 1.0), want);                 \
  } while (0)

int main() {
  SLOPE(step_size(x) + cheap_sine(x), cos(2.0));
  SLOPE(twice(x), 2);
  SLOPE(later(x) * x, 4);
  SLOPE(generic(x) * x, 6);
  SLOPE((defined = x, defined * x), 2);
  SLOPE(Meter(x).reading * x, 2);
  SLOPE(Meter::scaled(x) * x, 10);
  SLOPE((outside::declared = x, outside::declared * x), 2);
  SLOPE(outside::same(x) * x, 2);
  SLOPE(outside::same_as_exp(x), exp(2.0));
  return finish();
}
