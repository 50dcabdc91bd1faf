// CBLAS's products, in every order, transposition and step, against differences.
#include <cblas.h>

#include "check.h"

enum { ROOM = 32 };
static int variant;
static double FIXED[ROOM];

static int bit(int index) { return variant >> index & 1; }
static CBLAS_ORDER order(void) { return bit(0) ? CblasRowMajor : CblasColMajor; }
static CBLAS_TRANSPOSE transpose(int index) { return bit(index) ? CblasTrans : CblasNoTrans; }
static int step(int index) { return (int[]){1, 2, -1, -3}[variant >> index & 3]; }

static void spread(const double *x, int shift, double *to) {
  for (int i = 0; i < ROOM; i++) to[i] = x[(i + shift) % N] * FIXED[i];
}

static double weigh(const double *cells) {
  double sum = 0;
  for (int i = 0; i < ROOM; i++) sum += sin(cells[i] + i);
  return sum;
}

static double gemm(const double *x) {
  double a[ROOM], b[ROOM], c[ROOM];
  spread(x, 0, a), spread(x, 1, b), spread(x, 2, c);
  double beta = (double[]){0, 1, -0.5}[variant % 3];
  cblas_dgemm(order(), transpose(1), transpose(2), 2, 3, 4, 1.5, bit(3) ? FIXED : a, 5, bit(4) ? FIXED : b, 6, beta, c, 4);
  return weigh(c);
}

static double gemm_with_active_factors(const double *x) {
  double c[ROOM];
  spread(x, 2, c);
  cblas_dgemm(order(), transpose(1), transpose(2), 2, 2, 2, x[4], x, 2, x + 1, 2, x[5], c, 3);
  return weigh(c);
}

static double gemv(const double *x) {
  double a[ROOM], v[ROOM], y[ROOM];
  spread(x, 0, a), spread(x, 1, v), spread(x, 2, y);
  cblas_dgemv(order(), transpose(1), 3, 4, -0.7, a, 5, v, step(2), variant % 3 * 0.5, y, step(4));
  return weigh(y);
}

static double dot(const double *x) {
  double a[ROOM];
  spread(x, 1, a);
  return cblas_ddot(5, a, step(0), bit(4) ? FIXED : a, step(2)) * cblas_ddot(N, x, 1, x, bit(5) ? 0 : -1) +
         cblas_ddot(0, x, 1, a, 1);
}

static double axpy(const double *x) {
  double a[ROOM], y[ROOM];
  spread(x, 0, a), spread(x, 3, y);
  cblas_daxpy(5, x[0], a, step(0), y, step(2));
  cblas_daxpy(4, 0.3, y, 1, y, 1);
  cblas_daxpy(N, 2, x, 1, y, step(4));
  return weigh(y);
}

static double all_in_single_precision(const double *x) {
  float a[N], c[4] = {0}, y[2];
  for (int i = 0; i < N; i++) a[i] = x[i];
  cblas_sgemm(order(), CblasNoTrans, CblasTrans, 2, 2, 3, 1, a, 3 - !bit(0), a, 3 - !bit(0), 0, c, 2);
  cblas_sgemv(order(), transpose(1), 2, 2, 0.5f, c, 2, a, 2, 0, y, 1);
  cblas_saxpy(2, a[5], a + 1, 1, y, 1);
  return cblas_sdot(2, y, 1, c, 2);
}

// Only OpenBLAS has 114, `CblasConjNoTrans`, so this is never called as it stands.
static double conjugated(const double *x, int plain, int transposed) {
  double c[4], y[2];
  cblas_dgemm(CblasRowMajor, plain, transposed, 2, 2, 2, 1, x, 2, x + 2, 2, 0, c, 2);
  cblas_dgemv(CblasColMajor, plain, 2, 1, 1, c, 2, x + 5, 1, 0, y, 1);
  return y[1];
}

static double cubic(const double *x) {
  double square[4];
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, x, 2, x, 2, 0, square, 2);
  return cblas_ddot(4, square, 1, x + 2, 1);
}

static double slope_of_cubic(const double *x) {
  double gradient[N] = {0};
  __enzyme_autodiff((void *)cubic, x, gradient);
  return gradient[0] + 2 * gradient[3];
}

// The infinite entries meet only zero adjoints.
static double with_unused_infinities(const double *x) {
  double a[4] = {x[0], x[1], INFINITY, 1}, y[2], z[2] = {x[2], 0};
  cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, a, 2, x + 2, 1, 0, y, 1);
  cblas_daxpy(2, x[4], y, 1, z, 1);
  return fmin(z[0], fabs(cblas_ddot(4, a, 1, x, 1)));
}

int main(void) {
  for (int i = 0; i < ROOM; i++) FIXED[i] = cos(i * i);
  for (variant = 0; variant < 64; variant++) {
    CHECK(gemm);
    CHECK(gemm_with_active_factors);
    CHECK(gemv);
    CHECK(dot);
    CHECK(axpy);
    CHECK_SINGLE(all_in_single_precision);
  }
  CHECK(slope_of_cubic);
  CHECK(with_unused_infinities);
  double gradient[N] = {0};
  volatile int plain = 114;
  __enzyme_autodiff((void *)conjugated, POINT, gradient, plain, CblasConjTrans);
  EXPECT(gradient[0], POINT[4] * POINT[5]), EXPECT(gradient[1], POINT[5] * POINT[5]), EXPECT(gradient[2], 0);
  for (int i = 0; i < ROOM; i++) EXPECT(FIXED[i], cos(i * i));
  return finish();
}
