// Allocation, copies, unions and globals.
#include "check.h"
#include <alloca.h>

NOINLINE static double chain(const double *v, int n) {
  double y = 0;
  for (int i = 0; i < n; i++) y = sin(y) + v[i] * v[i] * (i + 1);
  return y;
}

static volatile int size = N;

static double allocators(const double *x) {
  const int n = size;
  double *a = malloc(n * sizeof *a), *b = calloc(n, sizeof *b), *c, *d = aligned_alloc(64, 64);
  if (posix_memalign((void **)&c, 32, n * sizeof *c)) abort();
  for (int i = 0; i < n; i++) a[i] = x[i], b[i] += a[i] * x[0], c[i] = b[i] + 1, d[i] = c[i] * a[i];
  const double y = chain(d, n);
  free(a), free(b), free(c), free(d);
  return y;
}

static double growing(const double *x) {
  double *v = NULL;
  for (int i = 0; i < 40; i++) v = realloc(v, (i + 1) * sizeof *v), v[i] = x[i % N] / (1 + i);
  v = realloc(v, 30 * sizeof *v);
  const double y = chain(v, 30);
  free(v);
  return y;
}

static double on_the_stack(const double *x) {
  double y = 0, *first = alloca(size * sizeof(double));
  memcpy(first, x, size * sizeof(double));
  for (int n = 1; n <= size; n++) {
    double grid[n][n];
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) grid[i][j] = first[i] * x[j];
    y += chain(grid[n - 1], n);
  }
  return y;
}

typedef struct Node { double *value; struct Node *next; } Node;

static double list_sum(const Node *node) {
  double y = 1;
  for (; node; node = node->next) y *= *node->value;
  return y;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double sorted(const double *x) {
  double v[N];
  memcpy(v, x, sizeof v);
  qsort(v, size, sizeof *v, ascending);
  memmove(v + 1, v, 3 * sizeof *v);
  memset(v + 4, 0, sizeof *v);
  return chain(v, N);
}

typedef struct { int tag; union { double real; long whole; float pair[2]; double *pointer; }; } Tagged;

static double unions(const double *x) {
  double square = x[1] * x[1], y = 1;
  Tagged all[4] = {{0, .real = x[0]}, {1, .whole = 3}, {2, .pointer = &square}, {0, .real = x[2]}};
  for (int i = 0; i < size - 2; i++) y *= all[i].tag == 0 ? all[i].real : all[i].tag == 1 ? all[i].whole : *all[i].pointer;
  union { double real; unsigned long bits; } flipped = {x[3]};
  flipped.bits ^= 1ul << 63;
  return y + flipped.real;
}

typedef struct { int is_real; union { double real; long whole; }; } Either;

static double of_eithers(const Either *items, int n) {
  double y = 1;
  for (int i = 0; i < n; i++) y *= items[i].is_real ? items[i].real : items[i].whole;
  return y;
}

static double history[N], *heap_workspace;
static _Thread_local double last;
static int calls;
static FILE *journal;
static struct { double a; int count; float b; } state;

static double globals(const double *x) {
  memcpy(history, x, size * sizeof *x);
  for (int i = 0; i < size; i++) heap_workspace[i] = history[i] * x[0];
  last = chain(heap_workspace, size), state.a = x[1] * last, state.count++, calls++;
  if (calls < 0) printf("%f\n", last);
  fprintf(journal, "%f\n", last);
  return chain(history, size) * last + state.a;
}

static double input;
static double reads_input(void) { return input * input; }
static double (*volatile reader)(void) = reads_input;
static double called_with_global(const double *x) { return input = x[0] * x[1], reader(); }

typedef struct { double a, b; } Two;
typedef struct { double scale; long count; double *data; float weight; char flag; } Mixed;
typedef struct { float x, y; } Point;
NOINLINE static void copy_two(Two *out, const Two *in) { *out = *in; }
NOINLINE static void copy_mixed(Mixed *out, const Mixed *in) { *out = *in; }
NOINLINE static void copy_point(Point *out, const Point *in) { *out = *in; }
NOINLINE static void copy_bytes(void *out, const void *in, size_t bytes) { memcpy(out, in, bytes); }
NOINLINE static void clear(void *out, size_t bytes) { memset(out, 0, bytes); }
NOINLINE static void copy_count(Mixed *out, const Mixed *in) { out->count = in->count, out->scale = in->scale * 2; }
static Point kept;
static float through_global(const Point *p, int i) { return kept = p[i], chain(history, 0) + kept.x * kept.y; }

static double local_copy(const Mixed *in) {
  Mixed copies[size];
  for (int i = 0; i < size; i++) copies[i] = *in;
  const Mixed *one = &copies[size - 1];
  return one->scale * one->data[one->count] * one->weight;
}

static void untyped_arguments(void) {
  Two in = {1, 2}, din = {1, 1}, out, dout = {3, 4};
  __enzyme_autodiff(copy_two, &out, &dout, &in, &din);
  EXPECT(out.b, 2), EXPECT(din.a, 4), EXPECT(din.b, 5), EXPECT(dout.a, 0), EXPECT(dout.b, 0);
  __enzyme_fwddiff(copy_two, &out, &dout, &in, &din);
  EXPECT(dout.a, 4), EXPECT(dout.b, 5);

  Point p[2] = {{1, 2}, {3, 4}}, dp[2] = {{0, 0}, {5, 6}};
  __enzyme_autodiff(copy_point, &p[1], &dp[1], &p[0], &dp[0]);
  EXPECT(dp[0].x, 5), EXPECT(dp[0].y, 6), EXPECT(dp[1].y, 0);
  __enzyme_autodiff(through_global, p, dp, size - 5);
  EXPECT(dp[1].x, 2), EXPECT(dp[1].y, 1);

  double data[2] = {5, 7}, ddata[2] = {0, 0};
  Mixed m = {2, 1, data, 3, 'x'}, dm = {1, 1, ddata, 1}, copy, dcopy = {10, 0, NULL, 20};
  __enzyme_autodiff(copy_mixed, &copy, &dcopy, &m, &dm);
  EXPECT(dm.scale, 11), EXPECT(dm.weight, 21), EXPECT(dm.count, 1), EXPECT(dcopy.scale, 0), EXPECT(dcopy.data == ddata, 1);
  __enzyme_autodiff(local_copy, &m, &dm);
  EXPECT(dm.scale, 32), EXPECT(dm.weight, 35), EXPECT(ddata[1], 6);
  dcopy.scale = 1, dm.scale = 0;
  __enzyme_autodiff(copy_count, &copy, &dcopy, &m, &dm);
  EXPECT(dm.scale, 2), EXPECT(copy.count, 1);

  float from[3] = {1, 2, 3}, dfrom[3] = {0, 0, 0}, to[3], dto[3] = {4, 5, 6};
  __enzyme_autodiff(copy_bytes, to, dto, from, dfrom, (size_t)size * 2);
  EXPECT(dfrom[0], 4), EXPECT(dfrom[2], 6), EXPECT(dto[2], 0);
  __enzyme_fwddiff(clear, from, dfrom, (size_t)size + 2);
  EXPECT(dfrom[0], 0), EXPECT(dfrom[1], 0), EXPECT(dfrom[2], 6);

  Either items[3] = {{1, .real = 2}, {0, .whole = 3}, {1, .real = 5}}, ditems[3] = {{0}};
  __enzyme_autodiff(of_eithers, items, ditems, size - 3);
  EXPECT(ditems[0].real, 15), EXPECT(ditems[2].real, 6);

  double values[8], slopes[8] = {0};
  Node nodes[8], shadows[8];
  for (int i = 0; i < 8; i++) {
    values[i] = i + 1;
    nodes[i] = (Node){&values[i], i < 7 ? &nodes[i + 1] : NULL}, shadows[i] = (Node){&slopes[i], &shadows[(i + 1) % 8]};
  }
  __enzyme_autodiff(list_sum, nodes, shadows);
  EXPECT(slopes[0], 40320), EXPECT(slopes[7], 5040);
}

typedef struct { double *data; int size; } Vector;

static void append_square(Vector *v, double x) {
  v->data = realloc(v->data, (v->size + 1) * sizeof(double));
  v->data[v->size] = x * v->data[0], v->size++;
}

static void shadows_that_outlive_the_call(void) {
  Vector v = {malloc(8), 1}, dv = {malloc(8), 1};
  double *const first = dv.data;
  v.data[0] = 3, dv.data[0] = 10;
  __enzyme_fwddiff(append_square, &v, &dv, 2.0, 1.0);
  __enzyme_autodiff(allocators, POINT, history);
  EXPECT(dv.size, 2), EXPECT(dv.data[0], 10), EXPECT(dv.data[1], 23);
  free(v.data), free(dv.data), free(first);
}

static void scaled_copies(const float *w, float *out, int n) {
  for (int i = 0; i < n; i++) out[i] = 0.7f * w[i % 2];
}

static double sums_after_resets(const float *w, float *out, int n, int rounds) {
  double total = 0;
  for (int pass = 0; pass < 3; pass++) {
    for (int i = 0; i < n; i++) out[i] = i;
    for (int round = 0; round < rounds; round++)
      for (int i = 0; i < n; i++) total += w[i];
  }
  return total;
}

static void long_float_sums(void) {
  enum { TERMS = 300000 };
  float w[2] = {1, 2}, dw[2] = {0}, *out = calloc(2 * TERMS, sizeof *out), *seeds = malloc(2 * TERMS * sizeof *out);
  for (int in_place = 0; in_place < 2; in_place++) {
    for (int i = 0; i < 2 * TERMS; i++) seeds[i] = 1;
    // In place, the first two rounds overwrite what all the others read.
    float *const shadow = in_place ? seeds : dw;
    __enzyme_autodiff(scaled_copies, in_place ? out : w, shadow, out, seeds, 2 * TERMS);
    EXPECT_WITHIN(shadow[1], in_place ? 0.7 * (1 + 0.7 * (TERMS - 1)) : 0.7 * TERMS, 5e-5);
  }
  // In place, each pass overwrites what it then sums.
  for (int in_place = 0; in_place < 2; in_place++) {
    for (int i = 0; i < 2; i++) out[i] = w[i] = 1, dw[i] = seeds[i] = 0;
    float *const shadow = in_place ? seeds : dw;
    __enzyme_autodiff(sums_after_resets, in_place ? out : w, shadow, out, seeds, 2, 2000);
    EXPECT_WITHIN(shadow[1], in_place ? 0 : 3 * 2000, 1e-6);
  }
  free(out), free(seeds);
}

int main(void) {
  heap_workspace = malloc(N * sizeof(double)), journal = tmpfile();
  CHECK(allocators);
  CHECK(growing);
  CHECK(on_the_stack);
  CHECK(sorted);
  CHECK(unions);
  CHECK(globals);
  CHECK(called_with_global);
  calls = 0, __enzyme_autodiff(globals, POINT, (double[N]){0});
  EXPECT(calls, 1);
  untyped_arguments(), shadows_that_outlive_the_call(), long_float_sums();
  return finish();
}
