// C++: the standard library, classes and exceptions.
#include "check.h"
#include <algorithm>
#include <array>
#include <complex>
#include <deque>
#include <functional>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

static volatile int size = N;

template <class Range> static double chain(const Range &range) {
  double y = 0, weight = 1;
  for (double value : range) y = std::sin(y) + value * value * weight, weight *= 0.9;
  return y;
}

static double vectors(const double *x) {
  std::vector<double> v(x, x + size), grown;
  for (int i = 0; i < 20; i++) grown.push_back(v[i % N] * x[0]);
  grown.insert(grown.begin() + 2, x[1]), grown.erase(grown.begin() + 7), grown.resize(25, x[2]);
  std::vector<std::vector<double>> rows(3, v);
  rows[1] = grown, rows.emplace_back(2, x[3]);
  std::sort(v.begin(), v.end());
  return chain(v) + chain(rows[1]) * chain(rows.back()) + std::inner_product(v.begin(), v.end(), rows[2].begin(), 0.0);
}

static double maps(const double *x) {
  std::map<int, double> table;
  for (int i = 0; i < 300; i++) {
    table[i * 37 % 101] += x[i % N] / 4;
    if (i % 3 == 2) table.erase(i * 53 % 101);
  }
  double y = 0;
  for (const auto &[key, value] : table) y = std::sin(y) + key * value * value / 50;
  for (auto it = table.rbegin(); it != table.rend(); ++it) y = std::cos(y) + it->second;
  return y;
}

static double other_containers(const double *x) {
  std::map<std::string, double> named{{"a long name that needs the heap", x[0]}, {"b", x[1]}};
  std::unordered_map<int, double> hashed;
  std::list<double> list, other{x[2], x[3]};
  std::deque<double> queue;
  for (int i = 0; i < size; i++) hashed[i % 4] += x[i] * named.begin()->second, list.push_front(x[i]), queue.push_front(x[i]);
  list.reverse(), list.splice(std::next(list.begin()), other), list.pop_back(), list.swap(other);
  return named.at("b") * hashed[1] + chain(other) + chain(queue) + chain(std::set<double>(x, x + size));
}

struct Term {
  virtual double at(double x) const = 0;
  virtual ~Term() = default;
};

struct Power : Term {
  double factor;
  explicit Power(double factor) : factor(factor) {}
  double at(double x) const override { return factor * x * x; }
};

struct Sine : Term {
  double at(double x) const override { return std::sin(x); }
};

static double classes(const double *x) {
  std::vector<std::unique_ptr<Term>> terms;
  for (int i = 0; i < size; i++) terms.emplace_back(i % 2 ? (Term *)new Sine : new Power(x[i]));
  double *scratch = new double[size], y = 0;
  for (int i = 0; i < size; i++) scratch[i] = terms[i]->at(x[0] + i);
  for (int i = 0; i < size; i++) y += scratch[i] * scratch[i];
  delete[] scratch;
  const auto shared = std::make_shared<double>(x[1]);
  const std::function<double(double)> scale = [shared, x](double v) { return v * *shared * x[5]; };
  return scale(y) + dynamic_cast<Power &>(*terms[2]).factor;
}

static double evaluate(const Term &term, double x) { return term.at(x); }
static double of_vector(const std::vector<double> &v) { return chain(std::vector<double>(v)); }
static void squares(const std::vector<double> &in, std::vector<double> &out) { for (double v : in) out.push_back(v * v); }
static double of_map(const std::map<int, double> &table) { return table.at(2) * table.rbegin()->second; }

static void objects_as_arguments() {
  Power power(3), dpower(0);
  const Term *volatile term = &power;
  EXPECT(__enzyme_autodiff((void *)evaluate, enzyme_const, term, 2.0), 12);
  EXPECT(__enzyme_autodiff((void *)evaluate, term, &dpower, 2.0), 12), EXPECT(dpower.factor, 4);
  double zeroed[2] = {};
  EXPECT(__enzyme_autodiff((void *)evaluate, term, zeroed, 2.0), 12), EXPECT(zeroed[1], 4);

  std::vector<double> v{3}, dv{0}, out, dout;
  __enzyme_autodiff((void *)of_vector, &v, &dv);
  EXPECT(dv[0], 6);
  v = {1, 2, 3}, dv = {1, 10, 100};
  __enzyme_fwddiff((void *)squares, &v, &dv, &out, &dout);
  EXPECT(dout.size(), 3), EXPECT(dout[1], 40), EXPECT(dout[2], 600);

  std::map<int, double> table{{1, 2}, {2, 3}, {5, 7}}, dtable{{1, 0}, {2, 0}, {5, 0}};
  __enzyme_autodiff((void *)of_map, &table, &dtable);
  EXPECT(dtable[2], 7), EXPECT(dtable[5], 3);
}

static double complex_numbers(const double *x) {
  std::vector<std::complex<double>> z{{x[0], x[1]}, {x[2], x[3]}};
  z.push_back(std::exp(z[0]) / std::sqrt(z[1]) * std::polar(x[5], x[4]));
  return std::abs(z[2] + std::pow(z[0], z[1])) + std::arg(z[2]) + std::norm(std::log(z[0]));
}

static double single_complex(const double *x) {
  std::vector<std::complex<float>> z(size / 2);
  for (size_t i = 0; i < z.size(); i++) z[i] = std::complex<float>(x[2 * i], x[2 * i + 1]);
  std::reverse(z.begin(), z.end());
  return std::abs(std::accumulate(z.begin(), z.end(), z[0], std::multiplies<>()));
}

static std::ostringstream text;

static double printing(const double *x) {
  const double y = x[0] * x[1];
  text << "y = " << std::setprecision(2) << y << ' ' << std::string("so far") << std::endl;
  std::cout << std::flush;
  if (y > 100) std::cerr << y << '\n', printf("%f\n", y);
  return y * y;
}

static int alive;
struct Guard {
  Guard() { alive++; }
  ~Guard() { alive--; }
};

NOINLINE static double risky(const std::vector<double> &v, int depth) {
  Guard guard;
  if (v.at(depth) < 0) throw std::domain_error("negative");
  return depth ? std::sqrt(v[depth]) * risky(v, depth - 1) : v[0];
}

static double throwing(double x, int depth) { return risky({x, 2 * x, x - 1}, depth); }

static void exceptions() {
  int caught = 0;
  for (double x : {0.5, 2.0}) {
    try {
      __enzyme_autodiff((void *)throwing, x, x < 1 ? 2 : 3);
    } catch (const std::domain_error &) {
      caught += 1;
    } catch (const std::out_of_range &) {
      caught += 10;
    }
  }
  EXPECT(caught, 11), EXPECT(alive, 0);
  EXPECT(__enzyme_autodiff((void *)throwing, 2.0, 2), 5);
}

template <class Result, class... Arguments> Result __enzyme_autodiff(Arguments...);
template <class F, class... Arguments> double gradient(F f, Arguments... arguments) {
  return __enzyme_autodiff<double>((void *)f, arguments...);
}
template <class F, class... Arguments> double forwarding(F &&f, Arguments &&...arguments) {
  return gradient(std::forward<F>(f), std::forward<Arguments>(arguments)...);
}
template <class F> double call(const F &f, double x) { return f(x); }
template <class F> double slope(F f, double x) { return __enzyme_autodiff((void *)call<F>, enzyme_const, &f, x); }
static double product(double x, double y) { return x * x * y; }

static void templates() {
  EXPECT((__enzyme_autodiff<std::array<double, 2>>(product, 2.0, 3.0)[1]), 4);
  EXPECT(gradient(product, enzyme_const, 2.0, 3.0), 4);
  EXPECT(forwarding(&product, enzyme_out, 2.0, enzyme_const, 3.0), 12);
  EXPECT(__enzyme_autodiff((void *)+[](double x) { return x * x; }, 4.0), 8);
  const double captured = size;
  EXPECT(slope([=](double x) { return captured * x * x; }, 2), 24);
}

int main() {
  CHECK(vectors);
  CHECK(maps);
  CHECK(other_containers);
  CHECK(classes);
  CHECK(complex_numbers);
  CHECK_SINGLE(single_complex);
  double gradient[N] = {};
  __enzyme_autodiff((void *)printing, POINT, gradient);
  EXPECT(text.str() == "y = -0.28 so far\n", 1), EXPECT(gradient[0], 2 * 0.7 * 0.16);
  objects_as_arguments(), exceptions(), templates();
  return finish();
}
