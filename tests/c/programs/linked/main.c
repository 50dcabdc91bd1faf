// Asks for the derivatives of code in other files.
#include "../check.h"
#include "model.h"

static double workspace;
static double helper(double x) { return workspace = 2 * x; }
static double both(const double *x) { return model(x) * helper(x[0]) + workspace; }
static double scaled(double x) { return 3 * clipped(x); }

static double zymase_accept_branches(double x, double y) { return substituted(x, y); }

int main(void) {
  CHECK(model);
  CHECK(both);
  calls = 0, __enzyme_autodiff(model, POINT, (double[N]){0});
  EXPECT(calls, 1);
  EXPECT(__enzyme_autodiff(scaled, 2.0), 0.5);
#ifdef UNOPTIMIZED
  EXPECT(__enzyme_autodiff(zymase_accept_branches, 1.0, enzyme_const, 3.0), 3);
#endif
  return finish();
}
