// Losses that hand their result over through a pointer, which may be another name for an input.
#include "check.h"

enum { SAMPLES = 37 };
static double samples[SAMPLES];

static double term(const double *x, int i) { return sin(x[0] * samples[i] + x[1]); }

NOINLINE static void stored(const double *x, int count, double *out) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += term(x, i);
  *out = sum;
}

NOINLINE static void added(const double *x, int count, double *out) {
  for (int i = 0; i < count; i++) *out += term(x, i);
}

NOINLINE static void root_and_sum(const double *x, int count, double *out) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += term(x, i);
  out[0] = sqrt(40 + sum), out[1] = sum;
}

// The sum, its two slopes, and its second derivatives along (1, 0).
typedef struct { double value, slope[2], curvature[2]; } ByHand;

static ByHand by_hand(const double *x, int count) {
  ByHand sum = {0};
  for (int i = 0; i < count; i++) {
    const double t = samples[i], s = term(x, i), c = cos(x[0] * t + x[1]);
    sum.value += s, sum.slope[0] += c * t, sum.slope[1] += c, sum.curvature[0] -= s * t * t, sum.curvature[1] -= s * t;
  }
  return sum;
}

static void apart(int count) {
  double x[2] = {0.7, -0.4}, dx[2] = {0}, out = 9, seed = 2;
  const ByHand want = by_hand(x, count);
  __enzyme_autodiff((void *)stored, enzyme_dup, x, dx, count, enzyme_dup, &out, &seed);
  EXPECT(out, want.value), EXPECT(seed, 0), EXPECT(dx[0], 2 * want.slope[0]), EXPECT(dx[1], 2 * want.slope[1]);

  double total = 9, weight = 3;
  __enzyme_autodiff((void *)added, enzyme_dup, x, dx, count, enzyme_dup, &total, &weight);
  EXPECT(total, 9 + want.value), EXPECT(weight, 3), EXPECT(dx[0], 5 * want.slope[0]);

  double both[2], seeds[2] = {2, 1};
  __enzyme_autodiff((void *)root_and_sum, enzyme_dup, x, dx, count, enzyme_dup, both, seeds);
  EXPECT(both[1], want.value), EXPECT(seeds[0], 0), EXPECT(dx[1], (6 + 1 / sqrt(40 + want.value)) * want.slope[1]);
}

static void over_the_input(int count) {
  double x[2] = {0.7, -0.4}, dx[2] = {2, 5};
  const ByHand want = by_hand(x, count);
  __enzyme_autodiff((void *)stored, enzyme_dup, x, dx, count, enzyme_dup, x, dx);
  EXPECT(x[0], want.value), EXPECT(dx[0], 2 * want.slope[0]), EXPECT(dx[1], 5 + 2 * want.slope[1]);

  double y[2] = {0.7, -0.4}, dy[2] = {0, 1}, slope[2] = {0, 1}, at[2] = {0.7, -0.4};
  for (int i = 0; i < count; i++) {
    const double c = cos(at[0] * samples[i] + at[1]);
    slope[0] += c * (samples[i] + slope[0]), slope[1] += c * slope[1], at[1] += term(at, i);
  }
  __enzyme_autodiff((void *)added, enzyme_dup, y, dy, count, enzyme_dup, y + 1, dy + 1);
  EXPECT(y[1], at[1]), EXPECT_WITHIN(dy[0], slope[0], 1e-11), EXPECT_WITHIN(dy[1], slope[1], 1e-11);
}

static void gradient(const double *x, double *dx, int count) {
  double out, seed = 1;
  __enzyme_autodiff((void *)stored, enzyme_dup, x, dx, count, enzyme_dup, &out, &seed);
}

static void second_order(int count) {
  double x[2] = {0.7, -0.4}, along[2] = {1, 0}, dx[2] = {0}, product[2] = {0};
  const ByHand want = by_hand(x, count);
  __enzyme_fwddiff((void *)gradient, enzyme_dup, x, along, enzyme_dup, dx, product, count);
  EXPECT(dx[0], want.slope[0]), EXPECT(product[0], want.curvature[0]), EXPECT(product[1], want.curvature[1]);
}

static double *remembered;

NOINLINE static void remembers(const double *x, double *out) { remembered = out, *out = x[0] * x[0]; }

static void a_loss_may_keep_the_pointer(void) {
  double x = 3, dx = 0, out, seed = 1;
  __enzyme_autodiff((void *)remembers, enzyme_dup, &x, &dx, enzyme_dup, &out, &seed);
  *remembered += 1;
  EXPECT(out, 10), EXPECT(dx, 6);
}

int main(void) {
  for (int i = 0; i < SAMPLES; i++) samples[i] = cos(i * i);
  for (volatile int count = 0; count <= SAMPLES; count++) apart(count), over_the_input(count), second_order(count);
  a_loss_may_keep_the_pointer();
  return finish();
}
