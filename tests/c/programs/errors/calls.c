// Calls and registrations that cannot be read.
#include "../check.h"

typedef struct { double a, b, c; } Three;
Three __enzyme_autodiff_three(void *, ...);
double __enzyme_reverse(void *, ...), __enzyme_batch(void *, ...);

double f(double *p, double x) { return *p * x; }
double *address(double *p) { return p; }
double variadic(double x, ...) { return x; }
__float128 quad(__float128 x) { return x; }

int enzyme_novel;

double calls(double *p, double (*unknown)(double), int width) {
  __enzyme_autodiff(f, p, p); // error: too few arguments
  __enzyme_fwddiff(f, p, p, 1.0); // error: too few arguments: the shadow of argument 2 of `f` is missing
  __enzyme_autodiff(f, p, p, 1.0, 2.0); // error: too many arguments
  __enzyme_autodiff(f, p, 1.0, 2.0); // error: the shadow of argument 1 of `f` is `double`, where `ptr` is needed
  __enzyme_fwddiff(f, p, p, 1.0, 1); // error: the shadow of argument 2 of `f` is `i32`
  __enzyme_autodiff(f, p, p, enzyme_dup, 1.0); // error: cannot be added to a shadow
  __enzyme_fwddiff(f, p, p, enzyme_out, 1.0); // error: cannot be `out` in forward mode
  __enzyme_autodiff(f, p, p, enzyme_const); // error: has no argument
  __enzyme_autodiff(f, enzyme_width, width, p, p, 1.0); // error: needs a constant
  __enzyme_autodiff(unknown, 1.0); // error: not a function known at compile time
  __enzyme_autodiff(variadic, 1.0); // error: no fixed list of parameters
  __enzyme_autodiff(quad, (__float128)1); // error: has no derivative
  __enzyme_reverse(f, p, p, 1.0); // error: the tape is missing
  __enzyme_batch(f, p); // error: `__enzyme_batch` is not supported
  __enzyme_autodiff_three(f, enzyme_primal_return, p, p, 1.0); // error: do not fit the declared return type
  __enzyme_autodiff(f, enzyme_novel, p, p, 1.0); // error: the marker `enzyme_novel` is not supported
  __attribute__((annotate("enzyme_inactive"))) double local = 0; // error: the annotation `enzyme_inactive` on a local
  return local;
}

double ruled(double x) { return x; } // error: wrong parameters or result for a rule of `ruled`
double ruled_forward(double x) { return 1; }
void *__enzyme_register_derivative_ruled[] = {ruled, ruled_forward};

double alike(double x) { return x; } // error: `logistic` is no function of libm
void *__enzyme_function_like[] = {alike, "logistic"};

__attribute__((enzyme_function_like("sine"))) double unlike(double x) { return x; } // error: `sine` is no function of libm
__attribute__((annotate("enzyme_sparse"))) double annotated(double x) { return x; } // error: the annotation `enzyme_sparse`
