// Teaches clang Enzyme's attributes. Each becomes an annotation, which `extract/enzyme/attachments.rs` reads.

#include "clang.h"
#include <llvm/ADT/StringSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>

using namespace clang;
using llvm::StringRef;

namespace {

constexpr char INACTIVE[] = "enzyme_inactive", NO_FREE[] = "enzyme_nofree", FUNCTION_LIKE[] = "enzyme_function_like";

// clang drops the annotations of a variable that is only declared.
llvm::StringSet<> inactive_globals;

struct EnzymeAttribute : ParsedAttrInfo {
  const char *name;
  Spelling ways[3];

  explicit EnzymeAttribute(const char *name)
      : ParsedAttrInfo(name == FUNCTION_LIKE), name(name), ways{{GNU, name}, {CXX11, name}, {C23, name}} {
    spellings = ways;
  }

  // clang reports an error for what is not handled.
  Handling handle_declaration(Sema &sema, Decl *declaration, const ParsedAttr &attribute) const override {
    const StringRef kind = declaration->getDeclKindName();
    const StringRef functions[] = {"Function", "CXXMethod", "CXXConstructor", "CXXDestructor", "CXXConversion"};
    if (kind != "Var" && !is_contained(functions, kind)) return NOT_HANDLED;
    std::string annotation = name;
    if (required_arguments) {
      StringRef argument;
      if (!sema.checkStringLiteralArgumentAttr(attribute, 0, argument, nullptr)) return NOT_APPLIED;
      annotation += "=" + argument.str();
    }
    if (name == INACTIVE && kind == "Var" && !declaration->getParentFunctionOrMethod(false))
      inactive_globals.insert(static_cast<NamedDecl *>(declaration)->getQualifiedNameAsString());
    declaration->addAttr(sema.CreateAnnotationAttr(attribute, annotation, {}));
    return APPLIED;
  }
};

template <const char *NAME> bool teach() {
  static Attributes::entry entry(NAME, "", []() -> std::unique_ptr<ParsedAttrInfo> {
    return std::make_unique<EnzymeAttribute>(NAME);
  });
  static Attributes::node node(entry);
  add_attribute(&node);
  return true;
}

// This runs when the plugin is loaded, which is before clang parses.
const bool is_in_clang = add_attribute && teach<INACTIVE>() && teach<NO_FREE>() && teach<FUNCTION_LIKE>();

} // namespace

void mark_inactive_declarations(llvm::Module &module) {
  if (!is_in_clang) return;
  for (llvm::GlobalVariable &variable : module.globals())
    if (variable.isDeclaration() && inactive_globals.contains(llvm::demangle(variable.getName())))
      variable.setMetadata(INACTIVE, llvm::MDNode::get(module.getContext(), {}));
  inactive_globals.clear();
}
