// OpenMP regions inside a derivative. The differences come from the same code on the runtime's own threads.
#include "check.h"
#include <omp.h>

enum { LONG = 23 };

static double term(const double *x, long i) { return sin(x[i % N] * x[0] + 0.1 * i); }

static double reduction(const double *x) {
  double sum = x[1];
#pragma omp parallel for reduction(+ : sum) // note: both sweeps run on threads
  for (int i = 0; i < LONG; i++) sum += term(x, i);
  return sum * sum;
}

static double schedules(const double *x) {
  double sum = 0, product = 1, most = -9;
#pragma omp parallel for schedule(dynamic, 2) reduction(* : product) reduction(max : most)
  for (long i = LONG; i > 0; i -= 2) product *= 1 + 0.1 * term(x, i), most = fmax(most, term(x, i));
#pragma omp parallel for schedule(guided) collapse(2) reduction(+ : sum) if (omp_get_max_threads() > 2)
  for (unsigned i = 0; i < N; i++)
    for (unsigned j = 0; j < 4; j++) sum += x[i] * cos(x[j]);
  return sum * product + most;
}

static double private_copies(const double *x) {
  double scale = x[2] * x[3], last = 0, scratch[3], *cells = malloc(LONG * sizeof *cells), sum = 0;
#pragma omp parallel for schedule(static, 3) firstprivate(scale) private(scratch) lastprivate(last)
  for (size_t i = 0; i < LONG; i++) {
    for (int j = 0; j < 3; j++) scratch[j] = scale * term(x, i + j);
    cells[i] = last = scratch[i % 3] * scratch[0];
  }
  for (int i = 0; i < LONG; i++) sum += cells[i] * i;
  free(cells);
  return sum * last;
}

static double total;

static double exclusion(const double *x) {
  double product = 1, critical = 0, locked = 0, in_order = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
  total = 0;
#pragma omp parallel for ordered schedule(dynamic) // note: runs on one thread, because between two of its barriers
  for (int i = 0; i < LONG; i++) {
    double own = term(x, i);
#pragma omp atomic
    total += own;
#pragma omp atomic
    product *= 1 + 0.1 * own;
#pragma omp critical
    critical += own * own;
    omp_set_lock(&lock);
    locked += cos(own);
    omp_unset_lock(&lock);
#pragma omp ordered
    in_order = 0.5 * in_order + own;
  }
  omp_destroy_lock(&lock);
  return total * product + critical * locked + in_order;
}

static void smooth(double *to, const double *from, double rate) {
#pragma omp for
  for (int i = 0; i < LONG; i++) to[i] = from[i] + rate * sin(from[(i + 1) % LONG] - from[(i + 9) % LONG]);
}

// Each loop reads what other threads wrote in the one before.
static double steps_in_one_region(const double *x) {
  double a[LONG], b[LONG], mean = 0, spread = 0;
#pragma omp parallel
  {
    double rate;
#pragma omp single copyprivate(rate)
    rate = x[4] * x[5];
#pragma omp for
    for (int i = 0; i < LONG; i++) a[i] = term(x, i);
    for (int step = 0; step < 3; step++) smooth(b, a, rate), smooth(a, b, rate *= 0.5);
#pragma omp for reduction(+ : mean)
    for (int i = 0; i < LONG; i++) mean += a[i] / LONG;
#pragma omp for reduction(+ : spread) nowait
    for (int i = 0; i < LONG; i++) spread += (a[i] - mean) * (a[i] - mean);
  }
  return spread;
}

// The value depends on the size of the team, and on which thread has which round.
static double by_thread_number(const double *x) {
  double parts[8] = {0}, sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    int me = omp_get_thread_num(), team = omp_get_num_threads();
#pragma omp for schedule(static) nowait
    for (int i = 0; i < LONG; i++) parts[me] += term(x, i);
#pragma omp for schedule(static, 2)
    for (int i = 0; i < 5; i++) parts[me] *= x[i];
    sum += (me + 1) * parts[(me + 1) % team] + x[0];
#pragma omp master
    sum *= x[1];
  }
#pragma omp parallel num_threads(3) reduction(+ : sum)
  sum += x[2] * x[omp_get_thread_num()];
  return sum;
}

static int bins = 3;

static double arrays_and_sections(const double *x) {
  double counts[4] = {0}, left, right = 0;
#pragma omp parallel for reduction(+ : counts[:bins])
  for (int i = 0; i < LONG; i++) counts[i % bins] += term(x, i);
#pragma omp parallel sections
  {
    left = counts[0] * counts[1];
#pragma omp section
#pragma omp parallel reduction(+ : right)
    right += exp(counts[2] / LONG);
  }
  return left * right;
}

// Tasks are not differentiated, so this builds only if the constant region is left to the runtime.
static double constant_tasks(const double *x) {
  int threads = 0;
#pragma omp parallel
#pragma omp task
#pragma omp atomic
  threads++;
  return threads * reduction(x);
}

static void scale_in_place(double *cells, const double *factor) {
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) cells[i] = *factor * (i + cells[i]);
}

static double slope(const double *x) {
  double gradient[N] = {0};
  __enzyme_autodiff((void *)reduction, x, gradient);
  return gradient[0] * gradient[3];
}

#ifdef REFUSED
static double with_task(double x) {
#pragma omp parallel
#pragma omp single
#pragma omp task shared(x) // stops: not supported in a region with active values
  x *= x;
  return x;
}

static double waiting(double x) {
  _Atomic int is_set = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) is_set = 1;
  else for (x *= x; !is_set;) {} // stops: waits for another thread
  return x;
}

static _Thread_local int calls;

static double with_thread_local(double x) {
  if (x < 0) return x;
#pragma omp parallel reduction(* : x) // stops: uses a thread-local
  x *= ++calls;
  return x;
}

static double orphaned(double x) {
#pragma omp barrier // stops: forked outside it
  return x * x;
}

int main(int count, char **words) {
  int fault = atoi(words[count - 1]);
  if (fault == 0) __enzyme_autodiff((void *)with_task, 2.0);
  if (fault == 1) __enzyme_autodiff((void *)waiting, 2.0);
  if (fault == 2) __enzyme_autodiff((void *)with_thread_local, 2.0);
#pragma omp parallel num_threads(2)
  __enzyme_autodiff((void *)orphaned, 2.0);
}
#else
int main(void) {
  for (int threads = 1; threads <= 4; threads *= 2) {
    omp_set_num_threads(threads);
    CHECK(reduction);
    CHECK(schedules);
    CHECK(private_copies);
    CHECK(exclusion);
    CHECK(steps_in_one_region);
    CHECK(by_thread_number);
    CHECK(arrays_and_sections);
    CHECK(constant_tasks);
    CHECK(slope);

    double cells[1000] = {0}, seeds[1000], factor = 2, gradient = 0;
    for (int i = 0; i < 1000; i++) seeds[i] = 1;
    __enzyme_autodiff((void *)scale_in_place, cells, seeds, &factor, &gradient);
    EXPECT(gradient, 499500);
    EXPECT(cells[999] + seeds[999], 2000);
  }
  return finish();
}
#endif
