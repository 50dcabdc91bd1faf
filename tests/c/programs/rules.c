// Registered rules, and inactive functions and globals. The rules are wrong on purpose, to show that they are used.
#include "check.h"

typedef struct { double a, b; } Two;
typedef struct { void *tape; double value; } Augmented;
Two __enzyme_fwddiff_two(void *, ...), __enzyme_autodiff_two(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);

static int augmented_calls, reverse_calls;

static inline double identity(double x) { return x; }
static Augmented identity_augmented(double x) { return augmented_calls++, (Augmented){NULL, x}; }
static double identity_reverse(double x, double seed, void *tape) { return reverse_calls++, fmin(7 * seed, 100); }
static Two identity_forward(double x, double dx) { return (Two){x, 5 * dx}; }
void *__enzyme_register_gradient_identity[] = {identity, identity_augmented, identity_reverse};
void *__enzyme_register_derivative_identity[] = {identity, identity_forward};

static double scaled(double x, double factor) { return factor * identity(x); }
double (*volatile pointer)(double) = identity;
static double through_pointer(double x) { return pointer(x); }

// Its tape is a struct, and it has no forward rule.
typedef struct { double x, y, z; } Saved;
typedef struct { Saved tape; double value; } SavedAndValue;
static double product(double x, int n, double y) { return n * x * y; }
static SavedAndValue product_augmented(double x, int n, double y) { return (SavedAndValue){{x, y, n}, n * x * y}; }
static Two product_reverse(double x, int n, double y, double seed, Saved tape) {
  return (Two){10 * seed * tape.z * tape.y, seed * tape.z * tape.x};
}
void *__enzyme_register_gradient_product[] = {product, product_augmented, product_reverse};

// Its code is not available, and its rule returns only the tangent.
double opaque(double) __asm__("opaque_cosine");
__asm__(".globl opaque_cosine\nopaque_cosine: jmp cos@PLT");
static double opaque_forward(double x, double dx) { return -sin(x) * dx; }
void *__enzyme_register_derivative_opaque[] = {opaque, opaque_forward};
static double calls_opaque(double x) { return x * opaque(x); }
static double slope_of_opaque(double x) { return __enzyme_fwddiff(opaque, x, 1.0); }

static void scalars(void) {
  EXPECT(__enzyme_autodiff(scaled, 3.0, enzyme_const, 2.0), 14);
  EXPECT(augmented_calls, 1), EXPECT(reverse_calls, 1);
  EXPECT(__enzyme_autodiff(scaled, 3.0, enzyme_const, 1000.0), 100);
  EXPECT(__enzyme_autodiff(scaled, enzyme_const, 3.0, 2.0), 3), EXPECT(reverse_calls, 2);
  EXPECT(__enzyme_autodiff(identity, 3.0), 7);
  EXPECT(__enzyme_autodiff(through_pointer, 3.0), 7);
  EXPECT(__enzyme_fwddiff(scaled, 3.0, 1.0, 2.0, 1.0), 13);
  EXPECT(__enzyme_fwddiff_two(scaled, enzyme_width, 2, 3.0, 1.0, 2.0, enzyme_const, 2.0).b, 20);
  EXPECT(__enzyme_reverse(scaled, 3.0, enzyme_const, 2.0, __enzyme_augmentfwd(scaled, 3.0, enzyme_const, 2.0)), 14);
  EXPECT(scaled(3, 2), 6);

  Two both = __enzyme_autodiff_two(product, 2.0, 3, 5.0);
  EXPECT(both.a, 150), EXPECT(both.b, 6);
  EXPECT(__enzyme_fwddiff(product, 2.0, 1.0, 3, 5.0, 0.0), 15);
  EXPECT(__enzyme_fwddiff(calls_opaque, 2.0, 1.0), cos(2) - 2 * sin(2));
  EXPECT(__enzyme_autodiff(calls_opaque, 2.0), cos(2) - 2 * sin(2));
  EXPECT(__enzyme_autodiff(slope_of_opaque, 2.0), -cos(2));
}

// These two rules are right, and the functions hide their work in assembly.
static double hidden(double x) {
  __asm__("" : "+x"(x));
  return x;
}

static void multiply(const double *a, const double *b, double *out, int n) {
  for (int i = 0; i < n; i++) out[i] = hidden(a[i] * b[i]);
}

static void *multiply_augmented(const double *a, double *da, const double *b, double *db, double *out, double *dout, int n) {
  return multiply(a, b, out, n), NULL;
}

static void multiply_reverse(const double *a, double *da, const double *b, double *db, double *out, double *dout, int n, void *tape) {
  for (int i = 0; i < n; i++) da[i] += dout[i] * b[i], db[i] += dout[i] * a[i], dout[i] = 0;
}

static void multiply_forward(const double *a, double *da, const double *b, double *db, double *out, double *dout, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] * b[i], dout[i] = da[i] * b[i] + a[i] * db[i];
}

void *__enzyme_register_gradient_multiply[] = {multiply, multiply_augmented, multiply_reverse};
void *__enzyme_register_derivative_multiply[] = {multiply, multiply_forward};

static const double WEIGHTS[N] = {1, 2, 3, 4, 5, 6};

// The rule reads its operands again after this has returned and freed them.
static double deep(const double *x, int depth) {
  double local[N], result[N], *heap = malloc(sizeof local), sum = 0;
  for (int i = 0; i < N; i++) local[i] = sin(x[i] + depth);
  multiply(local, WEIGHTS, heap, N);
  multiply(heap, x, result, N);
  free(heap);
  for (int i = 0; i < N; i++) sum += result[i];
  return depth ? sum * deep(x, depth - 1) + deep(local, 0) : sum;
}

static double with_pointers(const double *x) { return deep(x, 2); }

static double logarithm(double x) { return 42 + hidden(x); }
void *__enzyme_function_like[] = {logarithm, "log1p"};
static double calls_logarithm(double x) { return x * logarithm(x); }

static double frozen(double x) { return x * x; }
void *__enzyme_inactivefn = frozen;
__attribute__((annotate("enzyme_inactive"))) static double norm(const double *x) { return hidden(x[0] * x[0]); }
__attribute__((annotate("enzyme_inactive"))) static void reset(double *x) { x[0] = x[1] * x[1]; }
__attribute__((annotate("enzyme_inactive"))) double outside(double) __asm__("opaque_cosine_too");
__asm__(".globl opaque_cosine_too\nopaque_cosine_too: jmp cos@PLT");
void *__enzyme_inactivefn_outside = outside;

static double calls_inactive(double x) {
  double pair[2] = {x, 2 * x};
  const double before = pair[0] * norm(pair);
  reset(pair);
  return x * frozen(x) + before + pair[0] * pair[1] + x * outside(x);
}

double scale, table[4];
void *__enzyme_inactive_global = &scale, *__enzyme_inactive_global_table = &table;
NOINLINE static double look_up(const double *from, int index) { return index > 8 ? look_up(from, index - 1) : from[index]; }

static double through_globals(double x, int index) {
  scale = x * x;
  for (int i = 0; i < index + 1; i++) table[i] = x + i;
  return x * scale + x * look_up(table, index);
}

// The program's own, although their names are like those of markers. Assembly defines the first two.
extern double enzyme_concentration;
extern int enzyme_count;
__asm__(".pushsection .data\n.globl enzyme_concentration, enzyme_count\n.balign 8\n"
        "enzyme_concentration: .double 2\nenzyme_count: .long 3\n.popsection");
double enzyme_scalar = 5, total__enzyme_mass = 7;
static double enzyme_rate(double x, int n, const int *m, double y) { return n * *m * x * x * y * total__enzyme_mass; }

int main(void) {
  scalars();
  CHECK(with_pointers);
  EXPECT(__enzyme_autodiff(calls_logarithm, 3.0), 45 + 0.75);
  EXPECT(__enzyme_autodiff(calls_inactive, 3.0), 9 + 9 + 72 + cos(3));
  EXPECT(__enzyme_fwddiff(calls_inactive, 3.0, 1.0), 9 + 9 + 72 + cos(3));
  volatile int index = 2;
  EXPECT(__enzyme_autodiff(through_globals, 3.0, index), 9 + 5), EXPECT(scale, 9);
  EXPECT(__enzyme_autodiff(enzyme_rate, enzyme_concentration, enzyme_count, enzyme_const, &enzyme_count, enzyme_scalar), 1260);
  return finish();
}
