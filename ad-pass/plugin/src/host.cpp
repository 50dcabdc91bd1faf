// What the plugin needs of LLVM that its C API lacks. `host.rs` is the other side.

#include <llvm/IR/Constants.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

enum class Stage { Alone, BeforeLink, Link };

extern "C" void zymase_run(Module *module, Stage stage);
void mark_inactive_declarations(Module &module);

namespace {

constexpr StringRef SOURCE_SECTION = ".zymase.source";
constexpr StringRef KEEPER_SECTION = ".data.zymase.keeper";

struct Zymase : PassInfoMixin<Zymase> {
  std::shared_ptr<Stage> stage;

  explicit Zymase(Stage stage) : stage(std::make_shared<Stage>(stage)) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    mark_inactive_declarations(module);
    zymase_run(&module, *stage);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
};

struct Text {
  const char *start;
  size_t length;

  operator StringRef() const { return {start, length}; }
};

} // namespace

extern "C" void zymase_register(PassBuilder &builder) {
  builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
    const bool is_ours = name == "zymase" || name == "enzyme";
    if (is_ours) passes.addPass(Zymase(Stage::Alone));
    return is_ours;
  });

  // Only the start of the pipeline sees unoptimised code, and only the next hook is told whether a link will follow.
  auto latest = std::make_shared<std::shared_ptr<Stage>>();
  builder.registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel) {
    Zymase pass(Stage::Alone);
    *latest = pass.stage;
    passes.addPass(std::move(pass));
  });
  builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::FullLTOPreLink && *latest) **latest = Stage::BeforeLink;
        if (phase == ThinOrFullLTOPhase::ThinLTOPostLink) passes.addPass(Zymase(Stage::Alone));
      });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [](ModulePassManager &passes, OptimizationLevel) { passes.addPass(Zymase(Stage::Link)); });
}

// The C API can hear LLVM's errors only through the default handler, which clang and lld have replaced.
extern "C" DiagnosticHandler *zymase_take_handler(Module *module) {
  DiagnosticHandler *theirs = module->getContext().getDiagnosticHandler().release();
  module->getContext().setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
  return theirs;
}

extern "C" void zymase_restore_handler(Module *module, DiagnosticHandler *handler) {
  module->getContext().setDiagnosticHandler(std::unique_ptr<DiagnosticHandler>(handler), true);
}

// With no line, clang points at the source of `function`.
extern "C" void zymase_report(Module *module, Function *function, Text file, unsigned line, unsigned column,
                              Text message, bool is_error) {
  LLVMContext &context = module->getContext();
  const DiagnosticSeverity severity = is_error ? DS_Error : DS_Warning;
  const Twine text = StringRef(message);
  if (!function) return context.diagnose(DiagnosticInfoGeneric(text, severity));
  DebugLoc place;
  if (line) {
    Module scratch("", context);
    DIBuilder debug(scratch);
    DIFile *source = debug.createFile(file, "");
    place = DILocation::get(context, line, column, debug.createFunction(source, "", "", source, line, nullptr, line));
  }
  context.diagnose(DiagnosticInfoUnsupported(*function, text, place, severity));
}

// Stores `source` in a section that no program gets, and keeps the symbols that it names alive until the link.
extern "C" void zymase_embed(Module *module, Text source, GlobalValue **symbols, size_t count) {
  embedBufferInModule(*module, MemoryBufferRef(source, ""), SOURCE_SECTION);
  SmallVector<Constant *> addresses;
  SmallVector<GlobalValue *> kept;
  for (GlobalValue *symbol : ArrayRef(symbols, count)) {
    if (symbol->isThreadLocal()) kept.push_back(symbol);
    else if (symbol->getAddressSpace() == 0) addresses.push_back(symbol);
  }
  auto *type = ArrayType::get(PointerType::getUnqual(module->getContext()), addresses.size());
  auto *keeper = new GlobalVariable(*module, type, false, GlobalValue::PrivateLinkage, ConstantArray::get(type, addresses));
  keeper->setSection(KEEPER_SECTION);
  kept.push_back(keeper);
  appendToCompilerUsed(*module, kept);
}

// Removes all that `zymase_embed` added, and hands each source to `receive`.
extern "C" void zymase_take_embedded(Module *module, void *receiver, void (*receive)(void *, Text)) {
  const auto is_ours = [](Constant *symbol) {
    auto *variable = dyn_cast<GlobalVariable>(symbol);
    return variable && (variable->getSection() == SOURCE_SECTION || variable->getSection() == KEEPER_SECTION);
  };
  removeFromUsedLists(*module, is_ours);
  for (GlobalVariable &variable : make_early_inc_range(module->globals())) {
    if (!is_ours(&variable)) continue;
    if (variable.getSection() == SOURCE_SECTION) {
      const StringRef source = cast<ConstantDataArray>(variable.getInitializer())->getRawDataValues();
      receive(receiver, {source.data(), source.size()});
    }
    SmallVector<Value *> symbols(variable.getInitializer()->operands());
    variable.removeDeadConstantUsers();
    variable.eraseFromParent();
    for (Value *symbol : symbols) cast<Constant>(symbol)->removeDeadConstantUsers();
  }
}
