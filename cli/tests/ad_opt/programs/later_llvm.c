// LLVM 23 as a later release might be: it calls itself 24, and RENUMBERED is an opcode that nobody has seen.
#include <dlfcn.h>

void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch) { *major = 24, *minor = 1, *patch = 0; }

unsigned LLVMGetInstructionOpcode(void *instruction) {
  unsigned (*real)(void *) = (unsigned (*)(void *))dlsym(RTLD_NEXT, "LLVMGetInstructionOpcode");
  unsigned opcode = real(instruction);
  return opcode == RENUMBERED ? 200 : opcode;
}
