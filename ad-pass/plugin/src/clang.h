// The part of clang 22's interface for attributes that `attributes.cpp` uses.
//
// It is declared here so that one plugin serves every host: opt and lld have none of these symbols, so all are weak.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Registry.h>

#define IN_CLANG __attribute__((weak, visibility("default")))

namespace clang {

class Attr;
class DeclContext;
class Expr;
class SourceLocation;
class AttributeCommonInfo {};
class ParsedAttr : public AttributeCommonInfo {};

struct Decl {
  IN_CLANG void addAttr(Attr *);
  IN_CLANG const char *getDeclKindName() const;
  IN_CLANG const DeclContext *getParentFunctionOrMethod(bool is_lexical) const;
};

struct NamedDecl : Decl {
  IN_CLANG std::string getQualifiedNameAsString() const;
};

struct Sema {
  IN_CLANG Attr *CreateAnnotationAttr(const AttributeCommonInfo &, llvm::StringRef, llvm::MutableArrayRef<Expr *>);
  IN_CLANG bool checkStringLiteralArgumentAttr(const ParsedAttr &, unsigned index, llvm::StringRef &, SourceLocation *);
};

// The order of the fields and of the virtual functions is clang's.
struct ParsedAttrInfo {
  enum Syntax { GNU = 1, CXX11, C23 };
  enum Handling { NOT_HANDLED, APPLIED, NOT_APPLIED };
  struct Spelling {
    Syntax syntax;
    const char *name;
  };

  unsigned kind : 16; // Any number past the built-in kinds leaves the attribute to `handle_declaration`.
  unsigned required_arguments : 4;
  unsigned other_counts : 12;
  unsigned flags = 0;
  llvm::ArrayRef<Spelling> spellings;
  llvm::ArrayRef<const char *> argument_names;

  explicit ParsedAttrInfo(unsigned arguments) : kind(0xffff), required_arguments(arguments), other_counts(0) {}
  virtual ~ParsedAttrInfo() = default;
  virtual bool suits_declaration(Sema &, const ParsedAttr &, const Decl *) const { return true; }
  virtual bool suits_statement(Sema &, const ParsedAttr &, const void *) const { return true; }
  virtual bool suits_other_attributes(Sema &, const ParsedAttr &, const Decl *) const { return true; }
  virtual bool suits_language(const void *) const { return true; }
  virtual bool suits_target(const void *) const { return true; }
  virtual bool spelling_suits_target(const void *, unsigned) const { return true; }
  virtual unsigned semantic_spelling(const ParsedAttr &) const { return ~0u; }
  virtual bool is_expression(size_t) const { return false; }
  virtual void list_pragma_rules(void *, const void *) const {}
  virtual Handling handle_declaration(Sema &, Decl *, const ParsedAttr &) const = 0;
  virtual Handling handle_statement(Sema &, void *, const ParsedAttr &, Attr *&) const { return NOT_HANDLED; }
};

using Attributes = llvm::Registry<ParsedAttrInfo>;

// `Attributes::add_node`, whose inline definition would add to a list of our own.
IN_CLANG void add_attribute(Attributes::node *) asm("_ZN4llvm8RegistryIN5clang14ParsedAttrInfoEE8add_nodeEPNS3_4nodeE");

} // namespace clang
