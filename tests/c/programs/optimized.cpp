// For IR that is optimised before the pass sees it.
#include "check.h"
#include <memory>
#include <vector>

static volatile int size = 37;

struct Term {
  virtual double at(double x) const { return x * x; }
  virtual ~Term() = default;
};

struct Sine : Term {
  double at(double x) const override { return sin(x); }
};

static double loops(const double *x) {
  const int n = size;
  std::vector<double> v(n);
  for (int i = 0; i < n; i++) v[i] = x[i % N] * (i + 1) / n;
  double sum = 0, top = -9;
  for (int i = 0; i < n; i++) sum += v[i] > 0 ? v[i] * v[i] : -v[i];
  for (int i = 0; i < n; i++) top = fmax(top, v[i]);
  const std::unique_ptr<Term> term(n % 2 ? new Sine : new Term);
  return term->at(sum) * top;
}

int main() {
  CHECK(loops);
  return finish();
}
