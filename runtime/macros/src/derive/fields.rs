//! The derive for a type whose floats are in its fields. A struct is treated as an enum with one variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Ident};

use super::item::{self, Field, Variant};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let variants = item::variants(input)?;
    let generics = item::bounded_generics(input, &variants);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;

    let fields = || variants.iter().flat_map(|variant| &variant.fields);
    let contents = fields().map(content);
    let content = match input.data {
        Data::Enum(_) => quote!(__z::Content::of_enum(&[#(#contents),*])),
        _ => quote!(__z::Content::of_struct(&[#(#contents),*], ::core::mem::size_of::<Self>())),
    };
    let varying = fields().filter(|field| !field.skipped).map(as_differentiable).collect::<Vec<_>>();
    let arms = |arm: fn(&Variant) -> TokenStream| variants.iter().map(arm).collect::<TokenStream>();
    let names = arms(|Variant { path, name, .. }| quote!(#path { .. } => #name,));
    let label = matches!(input.data, Data::Enum(_)).then(|| {
        quote! {
            if const { __R::READS_SHAPES && !<Self as ::zymase::Differentiable>::CONTENT.is_inert() } {
                __reader.label(&match self { #names });
            }
        }
    });
    let (zeros, floats, zips) = (arms(zeros_like), arms(for_each_float), arms(zip));
    let pairs = arms(|variant| pair(variant, quote!(__z::pair)));
    let direction_pairs = arms(|variant| pair(variant, quote!(__z::pair_direction)));
    let (witnesses, releases) = (arms(witness), arms(release));
    let [zeros_room, floats_room, zip_room, pair_room, direction_room] = [
        quote!(zeros_like(self)),
        quote!(for_each_float(self, __reader)),
        quote!(zip(__targets, __sources, __visitor)),
        quote!(pair(self, __gradient, __pairing)),
        quote!(pair_direction(self, __direction, __pairing)),
    ]
    .map(make_room);

    Ok(quote! {
        #[allow(unreachable_patterns, unused_variables, unused_mut, unused_unsafe)]
        const _: () = {
            use ::zymase::__private as __z;

            #[automatically_derived]
            unsafe impl #parameters ::zymase::Differentiable for #name #arguments #bounds {
                type Gradient = Self;
                const CONTENT: __z::Content = #content;
                const WITNESS_ALLOCATES: bool = false #(|| #varying::WITNESS_ALLOCATES)*;
                const HOLDS_NODES: bool = <Self as ::zymase::Differentiable>::WITNESS_ALLOCATES;
                const MAY_BE_DEEP: bool = false #(|| #varying::HOLDS_NODES)*;

                #[inline]
                fn zeros_like(&self) -> Self {
                    #zeros_room
                    match self { #zeros }
                }

                fn from_owned(__owned: Self, _: &mut __z::Referents) -> Self {
                    __owned
                }

                #[inline]
                fn for_each_float<__R: __z::Reader>(&self, __reader: &mut __R) {
                    #floats_room
                    #label
                    match self { #floats }
                }

                #[inline]
                fn zip<__V: __z::Visitor<__M, __N>, const __M: usize, const __N: usize>(
                    mut __targets: [&mut Self; __M],
                    __sources: [&Self; __N],
                    __visitor: &mut __V,
                ) -> __z::Walk {
                    if <Self as ::zymase::Differentiable>::CONTENT.is_inert() {
                        return ::core::result::Result::Ok(());
                    }
                    #zip_room
                    __z::all_equal("variant", &__targets, &__sources, |__value| match __value { #names })?;
                    match &*__targets[0] { #zips }
                    ::core::result::Result::Ok(())
                }

                #[inline]
                fn pair(&self, __gradient: &mut Self, __pairing: &mut __z::Pairing) -> __z::Walk {
                    #pair_room
                    __z::equal("variant", match self { #names }, match &*__gradient { #names })?;
                    match (self, __gradient) {
                        #pairs
                        _ => ::core::unreachable!(),
                    }
                    ::core::result::Result::Ok(())
                }

                #[inline]
                fn pair_direction(&self, __direction: &Self, __pairing: &mut __z::Pairing) -> __z::Walk {
                    #direction_room
                    __z::equal("variant", match self { #names }, match __direction { #names })?;
                    match (self, __direction) {
                        #direction_pairs
                        _ => ::core::unreachable!(),
                    }
                    ::core::result::Result::Ok(())
                }

                #[inline]
                unsafe fn witness(&self, __shadows: &mut __z::Shadows) -> ::core::mem::MaybeUninit<Self> {
                    unsafe { match self { #witnesses } }
                }

                #[inline]
                unsafe fn release(&mut self) {
                    unsafe { match self { #releases } }
                }
            }
        };
    })
}

/// Starts `call`, the method that this stands in, again on a large stack if the value may need one.
fn make_room(call: TokenStream) -> TokenStream {
    quote! {
        if const { <Self as ::zymase::Differentiable>::MAY_BE_DEEP } {
            if __z::lacks_room() {
                return __z::on_large_stack(move || <Self as ::zymase::Differentiable>::#call);
            }
        }
    }
}

/// Spanned so that a field of an unsupported type is where the compiler points.
fn as_differentiable(Field { ty, .. }: &Field) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::zymase::Differentiable>)
}

fn content(field: &Field) -> TokenStream {
    let (ty, implementation) = (field.ty, as_differentiable(field));
    let content = if field.skipped { quote!(__z::Content::Inert) } else { quote!(#implementation::CONTENT) };
    quote!(__z::Field { content: #content, size: ::core::mem::size_of::<#ty>() })
}

fn binding(prefix: &str, position: usize) -> Ident {
    format_ident!("__{prefix}{position}")
}

/// The variant with `value(position, field)` for each field: an expression or a pattern.
fn spell(variant: &Variant, value: impl Fn(usize, &Field) -> TokenStream) -> TokenStream {
    let path = &variant.path;
    let members = variant.fields.iter().map(|field| &field.member);
    let values = variant.fields.iter().enumerate().map(|(position, field)| value(position, field));
    quote!(#path { #(#members: #values),* })
}

fn pattern(variant: &Variant, prefix: &str) -> TokenStream {
    spell(variant, |position, _| {
        let name = binding(prefix, position);
        quote!(#name)
    })
}

/// One statement for each field that is not skipped.
fn each_varying(variant: &Variant, statement: impl Fn(usize, &Field) -> TokenStream) -> TokenStream {
    let varying = variant.fields.iter().enumerate().filter(|(_, field)| !field.skipped);
    varying.map(|(position, field)| statement(position, field)).collect()
}

fn zeros_like(variant: &Variant) -> TokenStream {
    let pattern = pattern(variant, "x");
    let zeros = spell(variant, |position, field| {
        let (x, implementation) = (binding("x", position), as_differentiable(field));
        if field.skipped { quote!(::core::clone::Clone::clone(#x)) } else { quote!(#implementation::zeros_like(#x)) }
    });
    quote!(#pattern => #zeros,)
}

fn for_each_float(variant: &Variant) -> TokenStream {
    let pattern = pattern(variant, "x");
    let statements = each_varying(variant, |position, field| {
        let (x, implementation) = (binding("x", position), as_differentiable(field));
        quote!(#implementation::for_each_float(#x, __reader);)
    });
    quote!(#pattern => { #statements })
}

fn zip(variant: &Variant) -> TokenStream {
    let path = &variant.path;
    let statements = each_varying(variant, |_, field| {
        let (Field { member, label, .. }, implementation) = (field, as_differentiable(field));
        let project = quote!(|__value| match __value {
            #path { #member: __field, .. } => __field,
            _ => ::core::unreachable!(),
        });
        quote! {
            #implementation::zip(__z::each_mut(&mut __targets, #project), __z::each(__sources, #project), __visitor)
                .map_err(|__stop| __stop.in_field(#label))?;
        }
    });
    quote!(#path { .. } => { #statements })
}

fn pair(variant: &Variant, function: TokenStream) -> TokenStream {
    let (x, dx) = (pattern(variant, "x"), pattern(variant, "dx"));
    let statements = each_varying(variant, |position, Field { label, .. }| {
        let (x, dx) = (binding("x", position), binding("dx", position));
        quote!(#function(#x, #dx, __pairing).map_err(|__stop| __stop.in_field(#label))?;)
    });
    quote!((#x, #dx) => { #statements })
}

/// Every part is made before any is assembled, so that unwinding never drops one.
fn witness(variant: &Variant) -> TokenStream {
    let pattern = pattern(variant, "x");
    let parts = variant.fields.iter().enumerate().map(|(position, field)| {
        let x = binding("x", position);
        if field.skipped { quote!(let #x = __z::copy_bits(#x);) } else { quote!(let #x = __z::witness(#x, __shadows);) }
    });
    let whole = spell(variant, |position, _| {
        let x = binding("x", position);
        quote!(#x.assume_init())
    });
    quote!(#pattern => { #(#parts)* ::core::mem::MaybeUninit::new(#whole) })
}

fn release(variant: &Variant) -> TokenStream {
    let pattern = pattern(variant, "x");
    let statements = each_varying(variant, |position, _| {
        let x = binding("x", position);
        quote!(__z::release(#x);)
    });
    quote!(#pattern => { #statements })
}
