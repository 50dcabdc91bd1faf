// Values that travel, and memory that changes, where the pass has no code to read. With OTHER, this is that code.
#include "../check.h"
#include <cstdint>
#include <string>

extern "C" {
double midpoint(double (*)(double));
void measure(double *), count(long *);
}

#ifdef OTHER
double midpoint(double (*f)(double)) { return f(0.5); }
void measure(double *into) { *into = 0.25; }
void count(long *calls) { ++*calls; }
#else
void *__enzyme_inactivefn_measure = (void *)measure, *__enzyme_inactivefn_count = (void *)count;

static double rate;
static double decay(double time) { return exp(-rate * time); }
static double ramp(double time) { return 4 * time; }
static double calls_back(double x, int uses_rate) {
  if (!uses_rate) return x * midpoint(ramp);
  return rate = x, midpoint(decay); // warning: `midpoint`
}

static double replaces_local(double x, int reads) {
  double cells[2] = {x * x * x, x}, before = cells[0];
  measure(cells);
  return before + cells[!reads];
}

static double replaces_argument(double *x) {
  double before = x[0] * x[0];
  return measure(x), before + x[0];
}

struct Model { long calls; double weight; };
static double counts_calls(Model *model) { return count(&model->calls), model->weight * model->weight; }

static double through_file(double x, int reads) {
  FILE *log = tmpfile();
  double read = 2;
  fprintf(log, "%a", x), rewind(log);
  if (reads && fscanf(log, "%la", &read) != 1) abort();
  return fclose(log), x * read;
}

static double by_distance(double x) {
  double cube = x * x * x;
  volatile intptr_t distance = (char *)&cube - (char *)&distance;
  return *(double *)((intptr_t)&distance + distance);
}

// The rule's second half reads the operand, and saves nothing.
NOINLINE static void add_cube(double *sum, const double *term) { *sum += *term * *term * *term; }
static void *add_cube_first(double *sum, double *, const double *term, double *) { return add_cube(sum, term), nullptr; }
static void add_cube_second(double *, double *dsum, const double *term, double *dterm, void *) {
  *dterm += 3 * *term * *term * *dsum;
}
void *__enzyme_register_gradient_add_cube[] = {(void *)add_cube, (void *)add_cube_first, (void *)add_cube_second};

static double reuses_local(double x) {
  double sum = 0, pair[2];
  for (int i = 1; i <= 3; i++) pair[1] = i * x, add_cube(&sum, &pair[1]);
  return sum;
}

static double reuses_block(double x, int rounds) {
  double sum = 0, *term = (double *)malloc(rounds * sizeof(double));
  for (int i = 1; i <= rounds; i++) *term = i * x, add_cube(&sum, term);
  return free(term), sum;
}

// It stores what is there already, so only its code shows that the operand is a result.
static double into_constant(double x, double *sum) { return add_cube(sum, &x), *sum; }

int main(int count, char **arguments) {
  double x = 3, dx = 0, zero = 0;
  switch (count > 1 ? atoi(arguments[1]) : -1) {
  case 0: return __enzyme_autodiff((void *)calls_back, 1.0, count), 0; // stops: `midpoint`
  case 1: return __enzyme_autodiff((void *)replaces_argument, &x, &dx), 0; // stops: has overwritten an active float
  case 2: return __enzyme_autodiff((void *)through_file, 1.5, count), 0; // stops: fscanf
  case 3: return __enzyme_autodiff((void *)reuses_block, 1.0, 3), 0; // stops: has been overwritten since the call
  case 4: return __enzyme_autodiff((void *)into_constant, 0.0, enzyme_const, &zero), 0; // stops: has no shadow
  case 5: return __enzyme_autodiff((void *)replaces_local, 2.0, count), 0; // stops: has overwritten
  }
  EXPECT(__enzyme_autodiff((void *)calls_back, 1.0, count - 1), 2);
  EXPECT(__enzyme_autodiff((void *)replaces_local, 2.0, count - 1), 13);
  Model model = {0, 3}, gradient = {};
  __enzyme_autodiff((void *)counts_calls, &model, &gradient);
  EXPECT(gradient.weight, 6), EXPECT(model.calls, 1);
  EXPECT(__enzyme_autodiff((void *)through_file, 1.5, count - 1), 2);
  EXPECT(__enzyme_autodiff((void *)by_distance, 2.0), 12);
  EXPECT(__enzyme_autodiff((void *)reuses_local, 2.0), 3 * 4 * (1 + 8 + 27));
  EXPECT(__enzyme_autodiff((void *)reuses_block, 2.0, 1), 12);
  return finish();
}
#endif
