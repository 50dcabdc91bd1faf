// Kernels that take derivatives. Each thread has a term of its own, and all share the weights and their shadows.
#define __device__ __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void

__attribute__((constant)) double one = 1;
__device__ int enzyme_const, enzyme_dup, enzyme_width;
template <class Result = void, class... Arguments> __device__ Result __enzyme_autodiff(void *, Arguments...);
template <class Result = void, class... Arguments> __device__ Result __enzyme_fwddiff(void *, Arguments...);

static __device__ int thread() {
    return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
}

static __device__ double iterated(const double *weights, const double *x, int i) {
    double y = one * x[i];
    for (int round = 0; round < 1 + i % 40; round++) y = weights[0] * y * y + weights[1];
    return y;
}

KERNEL gradient(const double *weights, double *d_weights, const double *x, double *dx) {
    __enzyme_autodiff((void *)iterated, enzyme_dup, weights, d_weights, enzyme_dup, x, dx, enzyme_const, thread());
}

// It reads weights at one address for a whole warp, at several, and through a copy of no fixed length.
template <class T> static __device__ T term(const T *weights, int i) {
    T copy[4] = {1, 1, 1, 1};
    __builtin_memcpy(copy, weights, (1 + i % 4) * sizeof(T));
    return weights[0] * weights[0] * weights[1 + i % 3] + copy[0] * copy[1] * copy[2] * copy[3];
}

static __device__ void store_term(const double *weights, double *y, int i) { *y = term(weights, i); }

KERNEL batch(const double *weights, double *first, double *second) {
    double y, seeds[2] = {1, 3};
    __enzyme_autodiff((void *)store_term, enzyme_width, 2, enzyme_dup, weights, first, second, enzyme_dup, &y,
                      &seeds[0], &seeds[1], enzyme_const, thread());
}

template <class T> static __device__ void add_gradient(const T *weights, T *gradient, int i) {
    __enzyme_autodiff((void *)term<T>, enzyme_dup, weights, gradient, enzyme_const, i);
}

// Each of these adds the gradient, and the product of the Hessian and `v`.
#define SECOND_DERIVATIVES(T)                                                                                      \
    KERNEL forward_over_reverse_##T(const T *weights, T *v, T *gradient, T *product) {                             \
        __enzyme_fwddiff((void *)add_gradient<T>, enzyme_dup, weights, v, enzyme_dup, gradient, product,           \
                         enzyme_const, thread());                                                                  \
    }                                                                                                              \
    KERNEL reverse_over_reverse_##T(const T *weights, T *v, T *gradient, T *product) {                             \
        __enzyme_autodiff((void *)add_gradient<T>, enzyme_dup, weights, product, enzyme_dup, gradient, v,          \
                          enzyme_const, thread());                                                                 \
    }
SECOND_DERIVATIVES(double)
SECOND_DERIVATIVES(float)

static __device__ double slope_along(const double *weights, const double *v, int i) {
    double own[4] = {};
    add_gradient(weights, own, i);
    return own[0] * v[0] + own[1] * v[1] + own[2] * v[2] + own[3] * v[3];
}

// The inner shadow is on the thread's stack.
KERNEL reverse_over_local(const double *weights, double *v, double *gradient, double *product) {
    add_gradient(weights, gradient, thread());
    __enzyme_autodiff((void *)slope_along, enzyme_dup, weights, product, enzyme_const, v, enzyme_const, thread());
}

// CUDA's headers turn `exp` into `__nv_exp`.
extern "C" {
__device__ double __nv_exp(double), __nv_sqrt(double), __nv_rsqrt(double), __nv_powi(double, int), __nv_tgamma(double);
__device__ double j0(double), cbrt(double);
__device__ float __nv_tanhf(float), __nv_fast_logf(float), __nv_fast_fdividef(float, float);
__device__ void __nv_sincos(double, double *, double *);
}

static __device__ double special(double x, int which) {
    double a, b;
    switch (which) {
    case 0: return __builtin_sin(x);
    case 1: return __builtin_pow(x, x);
    case 2: return cbrt(x);
    case 3: return __nv_exp(x);
    case 4: return __nv_sqrt(__builtin_frexp(4 * x, &which));
    case 5: return __nv_rsqrt(x);
    case 6: return __nv_powi(x, -which / 2);
    case 7: return __nv_tgamma(x + 1) / __nv_tgamma(x);
    case 8: return __nv_sincos(x, &a, &b), a * b;
    case 9: return __builtin_modf(3 * x, &a) * a * __builtin_lround(x);
    case 10: return j0(x);
    case 11: return __nv_tanhf(x);
    default: return __nv_fast_fdividef(__nv_fast_logf(x), x);
    }
}

KERNEL specials(const double *x, double *values, double *slopes) {
    int i = thread();
    values[i] = special(x[i], i);
    slopes[i] = __enzyme_autodiff<double>((void *)special, x[i], enzyme_const, i);
}

static __device__ double wrapped(double x, double period) { return x * __builtin_fmod(x, period); }

KERNEL remainders(const double *x, const double *periods, double *wide, double *narrow, double *slopes) {
    int i = thread();
    wide[i] = __builtin_fmod(x[i], periods[i]);
    narrow[i] = __builtin_fmodf(x[i], periods[i]);
    slopes[i] = __enzyme_autodiff<double>((void *)wrapped, x[i], enzyme_const, periods[i]);
}

// Odd threads count in `all`, and even ones in a local.
static __device__ double counted(double x, int *all, int i) {
    int own[4] = {1, 2, 3, 4}, expected = 1 + i % 4;
    __atomic_compare_exchange_n(&own[i % 4], &expected, 10, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(i % 2 ? all : &own[i % 4], 5, __ATOMIC_RELAXED);
    __atomic_fetch_max(&own[i % 4], 12, __ATOMIC_RELAXED);
    return x * x * __atomic_load_n(&own[i % 4], __ATOMIC_ACQUIRE);
}

KERNEL counts(double *slopes, int *all) {
    int i = thread();
    slopes[i] = __enzyme_autodiff<double>((void *)counted, 0.5, enzyme_const, all, enzyme_const, i);
}

// Zymase's own requests, as the `zymase` crate makes them.
extern "C" {
__device__ void __zymase_request(void (*)(void *), void *, void *), __zymase_seed_f64(double, double);
__device__ double *__zymase_bind_f64(double *, double *, unsigned long);
}

static __device__ void capturing(void *env) {
    double **pointers = (double **)env, *argument = __zymase_bind_f64(pointers[0], pointers[1], 2);
    __zymase_seed_f64(argument[0] * pointers[2][1], 1); // the capture
}

KERNEL captures(double *x, double *dx, double *other, double *is_same) {
    double *env[] = {x, dx, *is_same != 0 ? x : other};
    __zymase_request(capturing, env, nullptr);
}
