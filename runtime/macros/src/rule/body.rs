//! The code around the body of a function that has a rule.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ExprPath, Ident, ItemFn, ReturnType, parse_quote};

use super::arguments::Arguments;
use super::parameters::{Parameter, local};
use crate::tokens::mentions;

/// A closure keeps the meaning of `return` and `?`.
pub fn as_closure(function: &ItemFn) -> TokenStream {
    let (output, block) = (&function.sig.output, &function.block);
    let is_nameable =
        matches!(output, ReturnType::Type(_, ty) if !mentions(ty.to_token_stream(), &format_ident!("impl")));
    let output = is_nameable.then_some(output);
    quote!(move || #output #block)
}

pub struct Rule<'a> {
    pub arguments: &'a Arguments,
    pub parameters: &'a [Parameter],
}

impl Rule<'_> {
    pub fn attach(&self, function: &mut ItemFn) -> syn::Result<()> {
        let ReturnType::Type(_, output) = &function.sig.output else {
            return Err(Error::new(function.sig.ident.span(), "a function with a rule must return its result"));
        };
        if self.varying().next().is_none() {
            return Err(Error::new(function.sig.ident.span(), "no parameter varies, so use `#[zymase::inactive]`"));
        }
        let [call, kept, result, operands, state] = ["call", "kept", "result", "operands", "state"].map(local);
        let others = self.parameters.iter().rev().filter(|it| !it.varies()).map(Parameter::kept);
        let others = others.fold(quote!(()), |rest, first| quote!((#first, #rest)));
        let (floats, detachments) = (self.varying().map(Parameter::floats), self.varying().map(Parameter::detachment));
        let (body, finish) = (as_closure(function), self.finish(&call, &kept, &result, output.span()));
        let rest = match &self.arguments.keep {
            None => quote! {
                #(#detachments)*
                let #result = (#body)();
                #finish
            },
            Some(keep) => {
                let kept_state = self.call(keep, &quote!(#operands.x), &quote!(#operands.kept), &[]);
                let is_nameable = !mentions(output.to_token_stream(), &format_ident!("impl"));
                let ty = is_nameable.then(|| quote_spanned!(keep.span()=> : (#output, _)));
                quote! {
                    let ::core::option::Option::Some(#operands) = #call.share(#kept) else {
                        #(#detachments)*
                        return (#body)();
                    };
                    let (#result, #state) #ty = #kept_state;
                    // SAFETY: a function that is named by its path can borrow only what it is given.
                    let #kept = ::core::option::Option::Some(unsafe { ::zymase::__private::Stateful::new(&#operands, #state) });
                    let #result = #finish;
                    #result
                }
            }
        };
        function.attrs.push(parse_quote!(#[allow(
            clippy::redundant_closure_call, clippy::needless_borrow, clippy::clone_on_copy, clippy::unused_unit,
            clippy::let_and_return
        )]));
        function.block = parse_quote!({
            // A conversion runs only in a derivative.
            let #call = if ::zymase::__private::is_differentiated() {
                ::zymase::__private::Call::begin(&(#(#floats,)*))
            } else {
                ::zymase::__private::Call::PLAIN
            };
            let #kept = #call.keep(|| #others);
            #rest
        });
        Ok(())
    }

    fn varying(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.varies())
    }

    /// Gives `result` its derivative. What is wrong with its type is reported at `span`.
    fn finish(&self, call: &Ident, kept: &Ident, result: &Ident, span: proc_macro2::Span) -> TokenStream {
        let Arguments { forward, reverse, result_conversions, .. } = self.arguments;
        let method = match (forward, reverse) {
            (Some(_), Some(_)) => "with_both",
            (Some(_), None) => "with_forward",
            (None, _) => "with_reverse",
        };
        let method = Ident::new(method, span);
        let rules = forward.iter().map(|rule| self.forward(rule)).chain(reverse.iter().map(|rule| self.reverse(rule)));
        match result_conversions {
            None => quote!(#call.#method(#kept, #result, #(#rules),*)),
            // Outside a derivative the result is left as it is.
            Some([to, from]) => {
                quote!(if #kept.is_some() { #from(#call.#method(#kept, #to(#result), #(#rules),*)) } else { #result })
            }
        }
    }

    /// A call of `function` with the parameters and `more`.
    fn call(
        &self,
        function: &ExprPath,
        varying: &TokenStream,
        kept: &TokenStream,
        more: &[TokenStream],
    ) -> TokenStream {
        let given = self.parameters.iter().map(|it| it.part_of(varying, kept, function.span()));
        quote_spanned!(function.span()=> #function(#(#given,)* #(#more),*))
    }

    /// A call of `rule` within a closure of `__kept`, `__x` and `__y`.
    fn call_rule(&self, rule: &ExprPath, derivatives: Vec<TokenStream>) -> TokenStream {
        let span = rule.span();
        let (x, more) = (quote_spanned!(span=> __x), [vec![quote_spanned!(span=> __y)], derivatives].concat());
        let Some(keep) = &self.arguments.keep else {
            return self.call(rule, &x, &quote_spanned!(span=> __kept), &more);
        };
        let kept = quote_spanned!(span=> __kept.kept());
        let with = |state: TokenStream| self.call(rule, &x, &kept, &[&more[..], &[state]].concat());
        let afresh = self.call(keep, &x, &kept, &[]);
        let [as_kept, afresh] = [quote_spanned!(span=> __state), quote_spanned!(span=> &#afresh.1)].map(with);
        quote_spanned!(span=> match __kept.state() {
            ::core::option::Option::Some(__state) => #as_kept,
            ::core::option::Option::None => #afresh,
        })
    }

    fn forward(&self, rule: &ExprPath) -> TokenStream {
        let tangents = quote_spanned!(rule.span()=> __d);
        closure(
            rule,
            self.call_rule(rule, self.varying().map(|it| it.part_of(&tangents, &tangents, rule.span())).collect()),
        )
    }

    fn reverse(&self, rule: &ExprPath) -> TokenStream {
        let adjoints = self.call_rule(rule, vec![quote_spanned!(rule.span()=> __d)]);
        closure(rule, if self.varying().count() == 1 { quote_spanned!(rule.span()=> (#adjoints,)) } else { adjoints })
    }
}

/// Errors in it point at the rule's name.
fn closure(rule: &ExprPath, body: TokenStream) -> TokenStream {
    quote_spanned!(rule.span()=> |__kept, __x, __y, __d| #body)
}
