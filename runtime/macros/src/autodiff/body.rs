//! The derivative's body: a call of one of the functions in the runtime's `attributes` module.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

use super::arguments::{Kind, Mode};
use super::derivative::{Derivative, Form, Parameter, Returned};
use super::signature::tuple_or_bare;

fn local(stem: &str, index: usize) -> Ident {
    format_ident!("__{stem}{index}", span = Span::mixed_site())
}

pub fn expand(derivative: &Derivative) -> TokenStream {
    let (mut setup, mut arguments, mut gradients) = (TokenStream::new(), Vec::new(), Vec::new());
    let mut varying = Vec::new();
    for (position, parameter) in derivative.parameters.iter().enumerate() {
        let (name, span) = (&parameter.name, parameter.activity.span());
        if !parameter.varies() {
            arguments.push(quote!(#name));
            continue;
        }
        let [shadows, paired, value, borrowed] =
            ["shadows", "paired", "value", "borrowed"].map(|stem| format_ident!("__{stem}{position}", span = span));
        if parameter.activity.kind == Kind::Active {
            let (own, width) = (local("gradients", position), derivative.width);
            setup.extend(quote_spanned! {span=>
                let mut #own: [_; #width] = ::core::array::from_fn(|_| ::zymase::zeros_like(&#name));
                let #shadows = #own.each_mut();
            });
            gradients.push(quote_spanned!(span=> { let [first, ..] = #own; first }));
        } else {
            let list = shadow_list(derivative, parameter);
            setup.extend(quote!(let #shadows = #list;));
        }
        let pairing = pairing(derivative, parameter, &shadows);
        setup.extend(quote!(let #paired = #pairing;));
        arguments.push(match parameter.form {
            Form::Value => quote_spanned!(span=> ::core::clone::Clone::clone(#value)),
            Form::Reference { mutable: true } if !derivative.is_apart() => quote_spanned!(span=> #borrowed.get()),
            _ => quote!(#value),
        });
        varying.push([paired, value, borrowed]);
    }

    let list =
        |role: usize| varying.iter().map(|names| &names[role]).rfold(quote!(()), |rest, name| quote!((#name, #rest)));
    let (parameters, values, borrowed) = (list(0), list(1), list(2));
    let call = derivative.callee.call(derivative.function, &arguments);
    let run = run(derivative, &parameters, &quote!(|#values, #borrowed| #call), &gradients);
    quote!(#setup #run)
}

/// An array of references or pointers, one for each direction.
fn shadow_list(derivative: &Derivative, Parameter { name, form, activity, shadows, .. }: &Parameter) -> TokenStream {
    let (span, width, label) = (activity.span(), derivative.width, name.to_string());
    if activity.kind == Kind::Dualv && width > 1 {
        let cut = if *form == (Form::Reference { mutable: true }) { quote!(blocks_mut) } else { quote!(blocks) };
        return quote_spanned!(span=> ::zymase::__private::attributes::#cut::<_, #width>(#label, #name, #(#shadows)*));
    }
    if *form == Form::Value { quote_spanned!(span=> [#(&#shadows),*]) } else { quote_spanned!(span=> [#(#shadows),*]) }
}

/// The runtime's `Parameter`, which checks the shadows as it is made.
fn pairing(
    derivative: &Derivative,
    Parameter { name, form, activity, .. }: &Parameter,
    shadows: &Ident,
) -> TokenStream {
    let (span, label) = (activity.span(), name.to_string());
    let (module, width) = (quote_spanned!(span=> ::zymase::__private::attributes), derivative.width);
    let x = if *form == Form::Value { quote_spanned!(span=> &#name) } else { quote!(#name) };
    let is_mutable = matches!(form, Form::Reference { mutable: true } | Form::Pointer { mutable: true });
    if let Form::Pointer { .. } = form {
        // The function's own promise about the pointer covers its shadows.
        let handle = if is_mutable { quote!(*mut _) } else { quote!(*const _) };
        return quote_spanned! {span=>
            unsafe { #module::Duplicated::<#handle, _, #width>::pointer(#x, #shadows.map(|shadow| shadow as *const _)) }
        };
    }
    if derivative.is_apart() {
        let raw = |mutable: bool| {
            if mutable {
                quote!((|place| ::core::ptr::from_mut(place).cast_const()))
            } else {
                quote!(::core::ptr::from_ref)
            }
        };
        let (data, shadow) = (raw(is_mutable), raw(is_mutable || derivative.mode == Mode::Reverse));
        let handle = if is_mutable { quote!(&mut _) } else { quote!(&_) };
        return quote_spanned! {span=>
            unsafe { #module::Duplicated::<#handle, _, #width>::reference(#label, #data(#x), #shadows.map(#shadow)) }
        };
    }
    let kind = Ident::new(if is_mutable { "Mutable" } else { "Shared" }, span);
    let constructor = Ident::new(if derivative.mode == Mode::Forward { "tangents" } else { "adjoints" }, span);
    quote_spanned!(span=> #module::#kind::#constructor(#label, #x, #shadows))
}

/// Runs the request, and puts the result together.
fn run(
    derivative: &Derivative,
    parameters: &TokenStream,
    call: &TokenStream,
    gradients: &[TokenStream],
) -> TokenStream {
    let (width, apart, result) = (derivative.width, derivative.is_apart(), derivative.varying_result());
    let span = result.map_or(Span::mixed_site(), |result| result.activity.span());
    let (module, value) = (quote_spanned!(span=> ::zymase::__private::attributes), local("result", 0));
    let mode = if derivative.mode == Mode::Forward { quote!(Forward) } else { quote!(Reverse) };
    let mode = quote!(#module::#mode::<#width, #apart>);

    if let (Mode::Forward, Some(Returned { activity, .. })) = (derivative.mode, result) {
        let function = Ident::new(if apart { "with_tangents_apart" } else { "with_tangents" }, span);
        let tangents: Vec<_> = (0..width).map(|direction| local("tangent", direction)).collect();
        let whole = match (activity.only, width) {
            (true, 1) => quote!(#(#tangents)*),
            (true, _) => quote!([#(#tangents),*]),
            (false, 1) => quote!((#value, #(#tangents)*)),
            (false, _) if activity.kind == Kind::Dualv => quote!((#value, #module::concatenate([#(#tangents),*]))),
            (false, _) => quote!([#value, #(#tangents),*]),
        };
        return quote_spanned!(span=> let (#value, [#(#tangents),*]) = #module::#function(#mode, #parameters, #call); #whole);
    }
    let request = match result {
        Some(_) => quote_spanned!(span=> #module::with_seed(#mode, #parameters, &dret, #call)),
        None => quote!(#module::with_constant_result(#mode, #parameters, #call)),
    };
    let kept = derivative.returns_value().then(|| quote!(#value));
    let whole = tuple_or_bare(&kept.into_iter().chain(gradients.iter().cloned()).collect::<Vec<_>>());
    quote!(let #value = #request; #whole)
}
