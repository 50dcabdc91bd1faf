// Faults that show only on some paths. The argument chooses one.
#include "../check.h"
#include <stdexcept>

void *__enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);

extern "C" double external(double) __asm__("opaque_cosine");
__asm__(".globl opaque_cosine\nopaque_cosine: jmp cos@PLT");

static double sometimes(double x) {
  return x > 0 ? x * x : external(x); // warning: the program stops if it gets here
}

NOINLINE static double positive(double x) { return x > 0 ? x * x : throw std::domain_error("negative"); }

static double catching(double x) {
  try {
    return positive(x);
  } catch (const std::domain_error &) {
    return -x;
  }
}

static double through_text(double x) {
  char text[32];
  snprintf(text, sizeof text, "%.17g", x);
  return strtod(text, nullptr);
}

static double masked(double x) {
  union { double real; unsigned long bits; } u = {x};
  u.bits = x < 5 ? u.bits >> 32 << 32 : u.bits;
  return u.real;
}

static void twice(double x, double *out) { *out = 2 * x; }
static void twice_forward(double x, double dx, double *out, double *dout) { *out = 2 * x, *dout = 2 * dx; }
void *__enzyme_register_derivative_twice[] = {(void *)twice, (void *)twice_forward};
static double via(double x, double *workspace) { return twice(x, workspace), *workspace; }

static double square(const double *x) { return *x * *x; }

// Each has a rule for one mode, which is not linear.
extern "C" double clipped(double) __asm__("opaque_cosine_too"), longest(double, double) __asm__("opaque_hypot");
__asm__(".globl opaque_cosine_too, opaque_hypot\nopaque_cosine_too: jmp cos@PLT\nopaque_hypot: jmp hypot@PLT");
static void clipped_augmented(double) {}
static double clipped_reverse(double x, double seed) { return fmax(-sin(x) * seed, -1000); }
void *__enzyme_register_gradient_clipped[] = {(void *)clipped, (void *)clipped_augmented, (void *)clipped_reverse};
static double longest_forward(double, double dx, double, double dy) { return fabs(dx) > fabs(dy) ? dx : dy; }
void *__enzyme_register_derivative_longest[] = {(void *)longest, (void *)longest_forward};

int main(int count, char **arguments) {
  double x = 3, dx = 0, other = 0;
  void *room;
  switch (count > 1 ? atoi(arguments[1]) : -1) {
  case 0: return __enzyme_autodiff((void *)sometimes, -1.0), 0; // stops: running.cpp:12:26 in sometimes
  case 1: return __enzyme_autodiff((void *)catching, -1.0), 0; // stops: an exception was caught
  case 2: return __enzyme_autodiff((void *)through_text, 1.5), 0; // stops: the bits or the text
  case 3: return __enzyme_fwddiff((void *)masked, 1.1, 1.0), 0; // stops: the bits or the text
  case 4: return __enzyme_fwddiff((void *)via, 1.0, 1.0, enzyme_const, &other), 0; // stops: writes to memory that has no shadow
  case 5: return __enzyme_reverse((void *)square, &x, &other, __enzyme_augmentfwd((void *)square, &x, &dx)), 0; // stops: other shadows
  case 6:
    __enzyme_augmentfwd((void *)square, enzyme_allocated, sizeof room, enzyme_tape, &room, &x, &dx);
    for (int i = 0; i < 2; i++) __enzyme_reverse((void *)square, enzyme_allocated, sizeof room, enzyme_tape, &room, &x, &dx); // stops: used already
    return 0;
  case 7: return __enzyme_fwddiff((void *)clipped, 1.0, 1.0), 0; // stops: is not linear
  case 8: return __enzyme_autodiff((void *)clipped, enzyme_width, 2, 1.0), 0; // stops: is not linear
  case 9: return __enzyme_autodiff((void *)longest, 1.0, 2.0), 0; // stops: is not linear
  }
  EXPECT(__enzyme_autodiff((void *)clipped, 1.0), -sin(1));
  EXPECT(__enzyme_autodiff((void *)sometimes, 2.0), 4), EXPECT(__enzyme_autodiff((void *)catching, 2.0), 4);
  return finish();
}
