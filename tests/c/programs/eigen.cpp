// Eigen, with its vector code on.
#include "check.h"
#include <Eigen/Dense>

using namespace Eigen;

static volatile int size = N;

static double fixed(const double *x) {
  const Map<const Vector3d> a(x), b(x + 3);
  const Matrix3d m = a * b.transpose() + 2 * Matrix3d::Identity();
  return (m.inverse() * a.cross(b)).norm() + m.determinant() + (Quaterniond(x[0], x[1], x[2], x[3]).normalized() * b).x();
}

static MatrixXd matrix(const double *x, int side) {
  MatrixXd m(side, side);
  for (int i = 0; i < side; i++) for (int j = 0; j < side; j++) m(i, j) = x[(i + 2 * j) % N] * x[i * j % N] + 9 * (i == j);
  return m;
}

static double products(const double *x) {
  const MatrixXd m = matrix(x, 2 * size) / 10;
  const VectorXd v = m.col(1);
  return (m * m.transpose()).squaredNorm() + v.dot(m * v);
}

static double arrays(const double *x) {
  const ArrayXd a = Map<const ArrayXd>(x, size);
  return (a.exp() + (a.abs() + 1).log() * a.tanh() - (a.square() + 1).sqrt()).sum() + a.maxCoeff() * a.max(0.3).prod();
}

static double single(const double *x) {
  const ArrayXf a = Map<const ArrayXd>(x, size).cast<float>();
  return (a.exp() + (a.abs() + 1).log() * a.tanh() - (a.square() + 1).sqrt() + a.sin() * a.cos()).sum();
}

static double solvers(const double *x) {
  const MatrixXd m = matrix(x, size);
  return m.partialPivLu().solve(Map<const VectorXd>(x, size)).sum();
}

static void apply(const MatrixXd &m, const VectorXd &v, VectorXd &out) { out = m * v; }

static void as_arguments() {
  const MatrixXd m = matrix(POINT, size);
  const VectorXd v = VectorXd::LinSpaced(size, 1, 2), seed = VectorXd::LinSpaced(size, -1, 3);
  MatrixXd dm = MatrixXd::Zero(size, size);
  VectorXd dv = VectorXd::Zero(size), out(size), dout = seed;
  __enzyme_autodiff((void *)apply, &m, &dm, &v, &dv, &out, &dout);
  EXPECT((dm - seed * v.transpose()).norm(), 0), EXPECT((dv - m.transpose() * seed).norm(), 0), EXPECT(dout.norm(), 0);
  VectorXd empty, tangent;
  __enzyme_fwddiff((void *)apply, enzyme_const, &m, &v, &seed, &empty, &tangent);
  EXPECT((tangent - m * seed).norm(), 0);
}

int main() {
  CHECK(fixed);
  CHECK(arrays);
  CHECK_SINGLE(single);
#ifndef __OPTIMIZE__ // LLVM takes a minute to optimise the derivatives of the blocked matrix product.
  CHECK(products);
  CHECK(solvers);
#endif
  as_arguments();
  return finish();
}
