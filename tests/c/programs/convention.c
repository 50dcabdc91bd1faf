// Enzyme's entry points, markers and ways of returning results.
#include "check.h"
#include <pthread.h>

typedef struct { double a, b; } Two;
typedef struct { double a, b, c; } Three;
typedef struct { float a, b; } TwoFloats;
typedef struct { float a, b, c; } ThreeFloats;
typedef struct { float value; int count; } Packed;
typedef struct { double *data; int size; } Span;
typedef struct { void *tape; double value; } Augmented;

Two __enzyme_autodiff_two(void *, ...), __enzyme_fwddiff_two(void *, ...);
Three __enzyme_autodiff_three(void *, ...), __enzyme_fwddiff_three(void *, ...);
TwoFloats __enzyme_autodiff_floats(void *, ...), __enzyme_fwddiff_floats(void *, ...);
ThreeFloats __enzyme_autodiff_three_floats(void *, ...);
Packed __enzyme_fwddiff_packed(void *, ...);
float __enzyme_autodiff_typed(float (*)(float, float), float, float);
long double __enzyme_autodiff_long(void *, ...), __enzyme_fwddiff_long(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
Augmented __enzyme_augmentfwd_both(void *, ...);
double __enzyme_reverse(void *, ...);
int __enzyme_augmentsize(void *, ...);

static double cube(double x) { return x * x * x; }
static double mixed(double x, int n, double *p, double y) { return n * x * p[0] + y * y * p[1]; }
static float product(float x, float y) { return x * y; }
static double three(double x, double y, double z) { return x * y * z; }
static float three_floats(float x, float y, float z) { return x * y * z; }
static void square_into(const double *in, double *out, int n) { for (int i = 0; i < n; i++) out[i] = in[i] * in[i]; }

static void defaults_and_markers(void) {
  EXPECT(__enzyme_autodiff(cube, 2.0), 12);
  EXPECT(__enzyme_fwddiff(cube, 2.0, 0.5), 6);
  EXPECT(__enzyme_autodiff(sin, 2.0), cos(2));
  double p[2] = {5, 7}, dp[2] = {1, 1};
  Two both = __enzyme_autodiff_two(mixed, 2.0, 3, p, dp, 4.0);
  EXPECT(both.a, 15), EXPECT(both.b, 56), EXPECT(dp[0], 7), EXPECT(dp[1], 17);
  EXPECT(__enzyme_autodiff(mixed, enzyme_const, 2.0, 3, enzyme_const, p, enzyme_out, 4.0), 56);
  EXPECT(__enzyme_fwddiff(mixed, 2.0, 1.0, 3, p, dp, enzyme_const, 4.0), 15 + 6 * 7 + 16 * 17);
  EXPECT(__enzyme_autodiff(mixed, &enzyme_const, 2.0, 3, p, NULL, 4.0), 56);
  const int marker = enzyme_const;
  double (*const function)(double, int, double *, double) = mixed;
  EXPECT(__enzyme_autodiff(function, 2.0, 3, marker, p, marker, 4.0), 15);

  double out[2], seeds[2] = {1, 10}, gradient[2] = {0, 0};
  __enzyme_autodiff(square_into, p, gradient, enzyme_dupnoneed, out, seeds, 2);
  EXPECT(gradient[0], 10), EXPECT(gradient[1], 140), EXPECT(seeds[0], 0), EXPECT(seeds[1], 0);
  __enzyme_fwddiff(square_into, p, gradient, out, seeds, 2);
  EXPECT(out[1], 49), EXPECT(seeds[0], 100), EXPECT(seeds[1], 1960);

  EXPECT(__enzyme_autodiff(mixed, enzyme_runtime_activity, 2.0, 3, p, p, enzyme_const, 4.0), 15);
  EXPECT(p[0], 5), EXPECT(p[1], 7);
  EXPECT(__enzyme_autodiff(cube, enzyme_const_return, 2.0), 0);
}

static Two polar(double r, double t) { return (Two){r * cos(t), r * sin(t)}; }
static Three powers(double x) { return (Three){x, x * x, x * x * x}; }
static TwoFloats turn(TwoFloats v) { return (TwoFloats){v.a * v.b, v.a - v.b}; }
static Packed counted(float x) { return (Packed){x * x, 4}; }
static double of_two(Two v) { return v.a * v.a * v.b; }
static double of_three(Three v) { return v.a * v.b * v.c; }
static double of_span(int a, int b, int c, Span s) { return (a + b + c) * s.data[0] * s.data[s.size - 1]; }
static long double third(long double x) { return x * x / 3; }

static void structs(void) {
  Two two = __enzyme_autodiff_two(cube, enzyme_primal_return, 2.0);
  EXPECT(two.a, 8), EXPECT(two.b, 12);
  two = __enzyme_fwddiff_two(cube, enzyme_primal_return, 2.0, 2.0);
  EXPECT(two.a, 8), EXPECT(two.b, 24);
  Three all = __enzyme_autodiff_three(three, 2.0, 3.0, 5.0);
  EXPECT(all.a, 15), EXPECT(all.b, 10), EXPECT(all.c, 6);
  EXPECT(__enzyme_autodiff(three, 2.0, 3.0, 5.0), 15);
  TwoFloats floats = __enzyme_autodiff_floats(product, 2.0f, 3.0f);
  EXPECT(floats.a, 3), EXPECT(floats.b, 2);
  EXPECT(__enzyme_autodiff_typed(product, 2, 3), 3);
  EXPECT(__enzyme_autodiff_three_floats(three_floats, 2.0f, 3.0f, 5.0f).c, 6);
  EXPECT_WITHIN(__enzyme_autodiff_long(third, 1.0L), 2.0L / 3, 1e-19);
  EXPECT_WITHIN(__enzyme_fwddiff_long(third, 1.0L, 1.0L / 7), 2.0L / 21, 1e-19);

  two = __enzyme_fwddiff_two(polar, 2.0, 0.0, 0.5, 1.0);
  EXPECT(two.a, -2 * sin(0.5)), EXPECT(two.b, 2 * cos(0.5));
  all = __enzyme_fwddiff_three(powers, 2.0, 1.0);
  EXPECT(all.a, 1), EXPECT(all.b, 4), EXPECT(all.c, 12);
  EXPECT(__enzyme_autodiff(powers, 2.0), 17);
  Three value, seeds = {0, 1, 2};
  EXPECT(__enzyme_autodiff(powers, &value, &seeds, 2.0), 28), EXPECT(value.c, 8);
  floats = __enzyme_fwddiff_floats(turn, (TwoFloats){2, 3}, (TwoFloats){1, 10});
  EXPECT(floats.a, 23), EXPECT(floats.b, -9);
  EXPECT(__enzyme_fwddiff_packed(counted, 3.0f, 1.0f).value, 6);

  two = __enzyme_autodiff_two(of_two, enzyme_out, (Two){2, 3});
  EXPECT(two.a, 12), EXPECT(two.b, 4);
  EXPECT(__enzyme_fwddiff(of_two, (Two){2, 3}, (Two){1, 10}), 52);
  EXPECT(__enzyme_autodiff_three(of_three, enzyme_out, (Three){2, 3, 5}).b, 10);
  EXPECT(__enzyme_fwddiff(of_three, (Three){2, 3, 5}, (Three){1, 0, 10}), 75);
  double data[2] = {2, 3}, shadow[2] = {0, 0};
  __enzyme_autodiff(of_span, 1, 2, 3, enzyme_dup, (Span){data, 2}, (Span){shadow, 2});
  EXPECT(shadow[0], 18), EXPECT(shadow[1], 12);
}

static void batches(void) {
  Three all = __enzyme_fwddiff_three(three, enzyme_width, 3, 2.0, 1.0, 0.0, 0.0, 3.0, 0.0, 1.0, 0.0, 5.0, 0.0, 0.0, 1.0);
  EXPECT(all.a, 15), EXPECT(all.b, 10), EXPECT(all.c, 6);
  all = __enzyme_fwddiff_three(cube, enzyme_width, 2, enzyme_primal_return, 2.0, 1.0, 2.0);
  EXPECT(all.a, 8), EXPECT(all.b, 12), EXPECT(all.c, 24);
  Two two = __enzyme_autodiff_two(cube, enzyme_width, 2, 2.0);
  EXPECT(two.a, 12), EXPECT(two.b, 12);

  double x[2] = {3, 5}, dx[2][2] = {{0}}, y[2], dy[2][2] = {{1, 0}, {0, 2}};
  __enzyme_autodiff(square_into, enzyme_width, 2, x, dx[0], dx[1], y, dy[0], dy[1], 2);
  EXPECT(dx[0][0], 6), EXPECT(dx[0][1], 0), EXPECT(dx[1][0], 0), EXPECT(dx[1][1], 20), EXPECT(dy[1][1], 0);
  __enzyme_fwddiff(square_into, enzyme_width, 2, enzyme_dupv, sizeof dx[0], x, dx, enzyme_dupv, sizeof dy[0], y, dy, 2);
  EXPECT(dy[0][0], 36), EXPECT(dy[0][1], 0), EXPECT(dy[1][1], 200);
}

static void split(void) {
  Augmented first = __enzyme_augmentfwd_both(cube, 2.0);
  void *second = __enzyme_augmentfwd(cube, 3.0);
  EXPECT(first.value, 8);
  EXPECT(__enzyme_reverse(cube, 2.0, 0.5, first.tape), 6);
  EXPECT(__enzyme_reverse(cube, 3.0, second), 27);

  double x[2] = {3, 5}, dx[2] = {0, 0}, y[2], dy[2];
  const int size = __enzyme_augmentsize(square_into, enzyme_dup, enzyme_dup, enzyme_const);
  void *room = malloc(size);
  __enzyme_augmentfwd(square_into, enzyme_allocated, size, enzyme_tape, room, x, dx, y, dy, 2);
  // The seeds may depend on the results, and the arguments may change meanwhile.
  dy[0] = y[0], dy[1] = y[1], x[0] = x[1] = 0;
  __enzyme_reverse(square_into, enzyme_allocated, size, enzyme_tape, room, x, dx, y, dy, 2);
  EXPECT(dx[0], 54), EXPECT(dx[1], 250);
  free(room);
}

static double first_reverse(double x) { return __enzyme_autodiff(cube, x); }
static double first_forward(double x) { return __enzyme_fwddiff(cube, x, 1.0); }
static double second(double x) { return __enzyme_autodiff(first_forward, x); }
static double bowl(const double *x) { return x[0] * x[0] * x[1]; }
static void gradient_of_bowl(const double *x, double *gradient) { __enzyme_autodiff(bowl, x, gradient); }

static double penalty(const double *x) {
  double gradient[2] = {0, 0};
  __enzyme_autodiff(bowl, x, gradient);
  return gradient[0] * gradient[0] + x[2] * gradient[1];
}

static void nested(void) {
  EXPECT(__enzyme_autodiff(first_reverse, 2.0), 12);
  EXPECT(__enzyme_fwddiff(first_reverse, 2.0, 1.0), 12);
  EXPECT(__enzyme_fwddiff(first_forward, 2.0, 1.0), 12);
  EXPECT(__enzyme_fwddiff(second, 2.0, 1.0), 6);
  double x[2] = {1, 2}, v[2] = {1, 0}, gradient[2] = {0, 0}, product[2] = {0, 0};
  __enzyme_fwddiff(gradient_of_bowl, x, v, gradient, product);
  EXPECT(gradient[0], 4), EXPECT(product[0], 4), EXPECT(product[1], 2);
  CHECK(penalty);
}

static double apply(double (*f)(double), double x) { return f(f(x)); }
double (*volatile chosen[2])(double) = {cube, sin};
static double substituted(double x, double y) { return x == 1.0 ? x * y : sin(x * y); }
static double zymase_accept_branches(double x, double y) { return substituted(x, y); }

static void pointers_and_equalities(void) {
  EXPECT(__enzyme_autodiff(apply, cube, cube, 2.0), 9 * 256);
  EXPECT(__enzyme_autodiff(apply, enzyme_const, chosen[0], 2.0), 9 * 256);
  EXPECT(__enzyme_fwddiff(apply, enzyme_const, chosen[1], 2.0, 1.0), cos(sin(2)) * cos(2));
  EXPECT(__enzyme_autodiff(zymase_accept_branches, 1.0, enzyme_const, 3.0), 3);
}

static double iterated(double x, int n) {
  double y = 1;
  for (int i = 0; i < n; i++) y = y * x + 0 * sin(y);
  return y;
}

static void *work(void *result) {
  const double x = *(double *)result;
  double worst = 0;
  for (int n = 1; n < 2000; n++) worst = fmax(worst, fabs(__enzyme_autodiff(iterated, x, n) / (n * pow(x, n - 1)) - 1));
  *(double *)result = worst;
  return NULL;
}

static void threads(void) {
  pthread_t ids[4];
  double results[4] = {0.999, 1.0005, 1.001, 1.002};
  for (int i = 0; i < 4; i++) pthread_create(&ids[i], NULL, work, &results[i]);
  for (int i = 0; i < 4; i++) pthread_join(ids[i], NULL), EXPECT_WITHIN(results[i], 0, 1e-11);
}

int main(void) {
  defaults_and_markers(), structs(), batches(), split(), nested(), pointers_and_equalities(), threads();
  return finish();
}
