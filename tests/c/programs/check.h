// What every test program uses. Valid as C and as C++.
#pragma once
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int enzyme_dup, enzyme_dupnoneed, enzyme_dupv, enzyme_const, enzyme_out, enzyme_width, enzyme_primal_return,
    enzyme_const_return, enzyme_runtime_activity, enzyme_allocated, enzyme_tape;
double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

#define NOINLINE __attribute__((noinline))

static int checks, failures;

static void expect_within(long double got, long double want, long double tolerance, const char *what, int line) {
  checks++;
  if (fabsl(got - want) <= tolerance * (1 + fabsl(want))) return;
  failures++;
  printf("line %d: %s is %.20Lg, not %.20Lg\n", line, what, got, want);
}

#define EXPECT_WITHIN(got, want, tolerance) expect_within(got, want, tolerance, #got, __LINE__)
#define EXPECT(got, want) EXPECT_WITHIN(got, want, 1e-13)

enum { N = 6 };
typedef double Loss(const double *x);
static const double POINT[N] = {0.7, -0.4, 1.3, 0.25, -1.1, 0.55};

// Central differences of the fourth order.
static double difference(Loss *loss, int index, double step) {
  double x[N], at[4];
  memcpy(x, POINT, sizeof x);
  for (int i = 0; i < 4; i++) x[index] = POINT[index] + (i < 2 ? i - 2 : i - 1) * step, at[i] = loss(x);
  return (8 * (at[2] - at[1]) - (at[3] - at[0])) / (12 * step);
}

// `gradient` started at 1 everywhere, and `tangent` is in the direction (1, 2, ...).
static void compare(Loss *loss, const double *gradient, double tangent, int is_single, const char *name, int line) {
  double product = 0, size = 0;
  for (int i = 0; i < N; i++) {
    expect_within(gradient[i] - 1, difference(loss, i, is_single ? 1e-2 : 1e-4), is_single ? 2e-3 : 1e-8, name, line);
    product += (i + 1) * (gradient[i] - 1), size += fabs(gradient[i] - 1);
  }
  expect_within(tangent, product, is_single ? 1e-4 : 1e-11, name, line);
  expect_within(size > 0, 1, 0, name, line);
}

#define CHECK_IN_PRECISION(loss, is_single)                                                   \
  do {                                                                                        \
    double x[N], gradient[N], direction[N];                                                   \
    for (int i = 0; i < N; i++) x[i] = POINT[i], gradient[i] = 1, direction[i] = i + 1;       \
    __enzyme_autodiff((void *)loss, x, gradient);                                             \
    compare(loss, gradient, __enzyme_fwddiff((void *)loss, x, direction), is_single, #loss, __LINE__); \
  } while (0)

// Both modes of a `Loss`, against each other and against differences.
#define CHECK(loss) CHECK_IN_PRECISION(loss, 0)
#define CHECK_SINGLE(loss) CHECK_IN_PRECISION(loss, 1)

static int finish(void) {
  printf("%d checks, %d failures\n", checks, failures);
  return failures || !checks;
}
