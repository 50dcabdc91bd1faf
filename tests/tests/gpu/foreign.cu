// Each thread differentiates its own term, and all add to the shadow of the weights.
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))

__attribute__((constant)) double one = 1;
__device__ int enzyme_const, enzyme_dup;
__device__ void __enzyme_autodiff(void *, int, const double *, double *, int, const double *, double *, int, int);

__device__ double term(const double *weights, const double *x, int i) {
    double y = one * x[i];
    for (int round = 0; round < 1 + i % 40; round++) y = weights[0] * y * y + weights[1];
#ifdef MEETS
    __syncthreads();
#endif
    return y;
}

extern "C" __global__ void gradient(const double *weights, double *d_weights, const double *x, double *dx) {
    int i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
    __enzyme_autodiff((void *)term, enzyme_dup, weights, d_weights, enzyme_dup, x, dx, enzyme_const, i);
}
