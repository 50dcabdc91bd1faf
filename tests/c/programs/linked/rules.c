// A rule, in neither the file of its function nor that of the call.
#include "model.h"

static double augmented(double x) { return clipped(x); }
static double reverse(double x, double seed) { return seed > 0.5 ? 0.5 : seed; }
// The linker would drop it before a plugin that is only there could see it.
__attribute__((used)) void *__enzyme_register_gradient_clipped[] = {clipped, augmented, reverse};
