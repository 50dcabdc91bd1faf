//! The macros of `zymase`. Use them through that crate.

// The examples need `zymase`, so they are files that the crate `zymase-tests` runs.

/// What several macros do with tokens.
mod tokens;

/// The derive of `Differentiable`.
mod derive;

/// The attributes that replace a function's derivative.
mod rule;

/// The attributes that add a derivative, as nightly's do.
mod autodiff;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Implements `Differentiable` for a struct or an enum. Its gradient has the same type.
///
/// - `#[zymase(skip)]` on a field makes it constant. The field may have any type that is `Clone`.
/// - `#[zymase(wrapper)]` on the type finds its floats through its `Wrapper` implementation, not through its fields.
///
#[cfg_attr(not(doctest), doc = include_str!("../docs/differentiable.md"))]
#[proc_macro_derive(Differentiable, attributes(zymase))]
pub fn derive_differentiable(input: TokenStream) -> TokenStream {
    derive::expand(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The derive for a type of another crate, given a copy of its definition. The orphan rule confines it to `zymase`.
#[doc(hidden)]
#[proc_macro]
pub fn derive_for_foreign(definition: TokenStream) -> TokenStream {
    derive_differentiable(definition)
}

/// Adds a function that computes this one with its forward-mode derivative, as nightly's `std::autodiff` does.
///
/// The arguments are `NAME, [WIDTH,]` one activity for each parameter including `self`, and one for the result if
/// there is one. `NAME` has the function's scope, visibility and generics.
///
/// | Activity | On a parameter | On the result |
/// |---|---|---|
/// | `Const` | unchanged | the value |
/// | `Dual` | adds a tangent of the same type after it, `WIDTH` times | `(value, tangent)`, or `[T; WIDTH + 1]` |
/// | `DualOnly` | the same, and `NAME` is `unsafe` | the tangent, or `[T; WIDTH]` |
/// | `Dualv`, `DualvOnly` | a slice gets one tangent, `WIDTH` times as long | see `docs/manual/autodiff.md` |
///
/// A type that varies must be `Differentiable`. A tangent whose shape differs is a panic that names the field.
///
#[cfg_attr(not(doctest), doc = include_str!("../docs/autodiff_forward.md"))]
#[proc_macro_attribute]
pub fn autodiff_forward(arguments: TokenStream, function: TokenStream) -> TokenStream {
    autodiff::expand(autodiff::Mode::Forward, arguments.into(), function.into()).into()
}

/// Adds a function that computes this one with its reverse-mode derivative, as nightly's `std::autodiff` does.
///
/// The arguments are `NAME, [WIDTH,]` one activity for each parameter including `self`, and one for the result if
/// there is one. `NAME` has the function's scope, visibility and generics.
///
/// | Activity | On a parameter | On the result |
/// |---|---|---|
/// | `Const` | unchanged | the value is returned |
/// | `Active` | its gradient is appended to the result | the seed is the last parameter; `(value, gradients...)` |
/// | `ActiveOnly` | unchanged | as `Active`, without the value |
/// | `Duplicated` | adds a `&mut` or `*mut` shadow after it, `WIDTH` times | |
/// | `DuplicatedOnly` | the same, and `NAME` is `unsafe` | |
///
/// The gradient is added to a shadow. The shadow of memory that the function overwrites is read as its seed, and
/// zeroed. A type that varies must be `Differentiable`. A shadow whose shape differs is a panic that names the field.
///
#[cfg_attr(not(doctest), doc = include_str!("../docs/autodiff_reverse.md"))]
#[proc_macro_attribute]
pub fn autodiff_reverse(arguments: TokenStream, function: TokenStream) -> TokenStream {
    autodiff::expand(autodiff::Mode::Reverse, arguments.into(), function.into()).into()
}

/// Gives a function the derivative that you write, in place of that of its code.
///
/// It goes on a function or method, or on an `extern` block that declares one function. A rule takes a reference to
/// each parameter, then one to the result `y`, and then references to the tangents or to the adjoint.
///
/// | Argument | Names |
/// |---|---|
/// | `reverse = f` | `f(&a, &b, &y, &dy) -> (da, db)`, or just `da` if only one parameter varies |
/// | `forward = f` | `f(&a, &b, &y, &da, &db) -> dy` |
/// | `constant(n, ...)` | Parameters that have no tangent or adjoint. They are cloned for the rule. |
/// | `borrowed(n, ...)` | The same for references that are not cloned. Reverse mode must run inside `lend`. |
/// | `keep = f` | `f(&a, &b) -> (y, state)`, which runs in place of the function. Each rule gets `&state` last. |
/// | `convert(a = f, return = (g, h))` | Conversions for types that are not `Differentiable` |
/// | `of = PATH` | Another crate's function. The attribute then goes on a copy of its signature, with no body. |
/// | `instances(<f32>, <f64>)` | The generic arguments of that signature to make the rule for |
/// | `skip_others` | That the function's other instances are differentiated as they are written, and not refused |
/// | `defined_in = CRATE` | The crate that defines the function, if the path only re-exports it |
///
/// One rule is enough for every mode; see `docs/manual/rules.md`.
///
#[cfg_attr(not(doctest), doc = include_str!("../docs/rule.md"))]
#[proc_macro_attribute]
pub fn rule(arguments: TokenStream, function: TokenStream) -> TokenStream {
    rule::expand_rule(arguments.into(), function.into()).into()
}

/// Declares that nothing varies in a function: its result is a constant, and so is every float that it writes.
///
/// It goes on a function or method, or on an `extern` block that declares one function.
///
#[cfg_attr(not(doctest), doc = include_str!("../docs/inactive.md"))]
#[proc_macro_attribute]
pub fn inactive(arguments: TokenStream, function: TokenStream) -> TokenStream {
    rule::expand_inactive(arguments.into(), function.into()).into()
}
