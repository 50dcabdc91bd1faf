// Where Eigen and the standard library take shortcuts.
#include "check.h"
#include <Eigen/Dense>
#include <Eigen/Sparse>
#include <algorithm>
#include <cmath>

using namespace Eigen;

static const MatrixXd MATRIX = (MatrixXd(3, 3) << 4, 1, 2, 1, 5, 1, 2, 1, 6).finished();
static const PartialPivLU<MatrixXd> lu(MATRIX);
static const LDLT<MatrixXd> ldlt(MATRIX);
static const SimplicialLLT<SparseMatrix<double>> sparse(MATRIX.sparseView());

template <const auto &factors> static double total(const double *side) {
  return VectorXd(factors.solve(Map<const VectorXd>(side, 3))).sum();
}

// The matrix is symmetric, so the gradient is its inverse times ones.
template <const auto &factors> static void check_solver() {
  for (double last : {0.0, 3.0}) {
    double side[3] = {0, 0, last}, gradient[3] = {};
    __enzyme_autodiff((void *)total<factors>, side, gradient);
    EXPECT((MATRIX * Map<VectorXd>(gradient, 3) - VectorXd::Ones(3)).norm(), 0);
  }
}

template <template <class> class Factors> static double by_reflections(const double *entries) {
  const MatrixXd matrix = Map<const MatrixXd>(entries, 3, 3);
  return VectorXd(Factors<MatrixXd>(matrix).solve(VectorXd::Ones(3))).sum();
}

// At a diagonal matrix no column has anything to reflect.
template <template <class> class Factors> static void check_reflections() {
  const Vector3d diagonal(2, -1, 4);
  Matrix3d matrix = diagonal.asDiagonal(), gradient = Matrix3d::Zero();
  __enzyme_autodiff((void *)by_reflections<Factors>, matrix.data(), gradient.data());
  EXPECT((gradient + diagonal.cwiseInverse() * diagonal.cwiseInverse().transpose()).norm(), 0);
}

static double sinc(double x) { return x == 0 ? 1 : std::sin(x) / x; }
static double zymase_accept_branches_of_sinc(double x) { return x + sinc(x); }

static double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
static double softplus_of_array(double x) {
  const Array4d a = Array4d::Constant(x);
  return (a.max(0) + (1 + (-a.abs()).exp()).log()).sum();
}
static double halves(double x) { return std::max(0.0, x) + std::min(x, 0.0); }
static double sigmoid(double x) {
  const double decay = std::exp(-std::abs(x));
  return std::signbit(x) ? decay / (1 + decay) : 1 / (1 + decay);
}
static double mix(double t) { return std::lerp(2.0, 5.0, t); }
static double flat_mix(double end) { return std::lerp(2.0, end, 0.25); }

int main() {
  check_solver<lu>(), check_solver<ldlt>(), check_solver<sparse>();
  check_reflections<HouseholderQR>();
  EXPECT(__enzyme_autodiff((void *)zymase_accept_branches_of_sinc, 0.0), 1);
  EXPECT(__enzyme_autodiff((void *)softplus, 0.0), 0.5);
  EXPECT(__enzyme_autodiff((void *)softplus_of_array, 0.0), 2);
  EXPECT(__enzyme_fwddiff((void *)halves, 0.0, 1.0), 1);
  for (double zero : {0.0, -0.0}) EXPECT(__enzyme_autodiff((void *)sigmoid, zero), 0.25);
  for (double t : {0.0, 0.5, 1.0}) EXPECT(__enzyme_autodiff((void *)mix, t), 3);
  EXPECT(__enzyme_autodiff((void *)flat_mix, 2.0), 0.25);
  return finish();
}
