extern int calls;
extern double (*activation)(double);
double model(const double *x), substituted(double x, double y), clipped(double x);
