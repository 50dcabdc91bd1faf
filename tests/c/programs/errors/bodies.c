// Functions that have no derivative that can be vouched for.
#include "../check.h"
#include <setjmp.h>

double external(double), fill(double *);

static double calls_external(double x) { return x * external(x); } // error: `external`, whose code is not available
double without_body(double x) { return __enzyme_autodiff(calls_external, x); }

static void copy(void *to, const void *from, size_t size) { memcpy(to, from, size); } // error: nothing shows whether they are floats
void untyped(void *a, void *da, void *b, void *db, size_t size) { __enzyme_autodiff(copy, a, da, b, db, size); }

static double hands_on(const void *from) {
  double local[4];
  memcpy(local, from, sizeof local);
  return fill(local); // error: nothing shows whether they are floats
}
void untyped_and_handed_on(void *a, void *da) { __enzyme_autodiff(hands_on, a, da); }

static double both_widths(const void *p) { return *(volatile double *)p + *(volatile float *)p; } // error: cannot be decided
void punned(void *a, void *da) { __enzyme_autodiff(both_widths, a, da); }

static double assembly(double x) {
  __asm__("mulsd %0, %0" : "+x"(x)); // error: inline assembly
  return x;
}
double in_assembly(double x) { return __enzyme_fwddiff(assembly, x, 1.0); }

double shared, reads_shared(void);
static double through_global(double x) { return shared = x, reads_shared(); } // error: in a global that may be read by `reads_shared`
double in_a_global(double x) { return __enzyme_autodiff(through_global, x); }

static jmp_buf place;
static double jumping(double x) { return setjmp(place) ? x : x * x; } // error: cannot follow `longjmp`
double with_jumps(double x) { return __enzyme_autodiff(jumping, x); }

// These have the names of the C library's functions, and other types.
double own_y0(const double *) __asm__("y0"), own_random(double) __asm__("random"), canonical(double) __asm__("canonicalize");
static double calls_y0(double x) { return own_y0(&x); } // error: `y0`, whose code is not available
static double calls_random(double x) { return own_random(x); } // error: `random`, whose code is not available
static double calls_canonical(double x) { return canonical(x); } // error: `canonicalize`, whose code is not available
double namesakes(double x) {
  return __enzyme_autodiff(calls_y0, x) + __enzyme_autodiff(calls_random, x) + __enzyme_autodiff(calls_canonical, x);
}

void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
static void flagged(double *a) { cblas_dgemv(101, 115, 1, 1, 1, a, 1, a + 1, 1, 0, a + 2, 1); } // error: with an undefined flag
void with_a_flag(double *a, double *da) { __enzyme_autodiff(flagged, a, da); }
