#include "model.h"
#include <math.h>

int calls;
// The other file has statics of these names too.
static double workspace[6];
static _Thread_local double last;
static double helper(double x) { return tanh(x) + x; }
double (*activation)(double) = helper;

double model(const double *x) {
  calls++, last = 0;
  for (int i = 0; i < 6; i++) workspace[i] = activation(x[i] + last), last += workspace[i] * workspace[i] / 9;
  return last;
}

double substituted(double x, double y) { return x == 1.0 ? x * y : sin(x * y); }
double clipped(double x) { return x; }
