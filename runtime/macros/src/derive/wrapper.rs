//! The derive for a type marked `#[zymase(wrapper)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, parse_quote};

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut generics = input.generics.clone();
    generics.make_where_clause().predicates.push(parse_quote!(Self: ::zymase::Wrapper));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    quote! {
        const _: () = {
            use ::zymase::__private as __z;

            #[automatically_derived]
            unsafe impl #parameters ::zymase::Differentiable for #name #arguments #bounds {
                type Gradient = Self;
                const CONTENT: __z::Content = __z::Content::Mixed;
                const WITNESS_ALLOCATES: bool = false;

                fn zeros_like(&self) -> Self {
                    __z::wrapper::zeros_like(self)
                }

                fn from_owned(owned: Self, _: &mut __z::Referents) -> Self {
                    owned
                }

                #[inline]
                fn for_each_float<__R: __z::Reader>(&self, reader: &mut __R) {
                    ::zymase::Differentiable::for_each_float(::zymase::Wrapper::inner(self), reader)
                }

                #[inline]
                fn zip<__V: __z::Visitor<__M, __N>, const __M: usize, const __N: usize>(
                    targets: [&mut Self; __M],
                    sources: [&Self; __N],
                    visitor: &mut __V,
                ) -> __z::Walk {
                    let targets = __z::each(targets, ::zymase::Wrapper::inner_mut);
                    ::zymase::Differentiable::zip(targets, __z::each(sources, ::zymase::Wrapper::inner), visitor)
                }

                #[inline]
                fn pair(&self, gradient: &mut Self, pairing: &mut __z::Pairing) -> __z::Walk {
                    __z::wrapper::pair(self, gradient, pairing)
                }

                #[inline]
                fn pair_direction(&self, direction: &Self, pairing: &mut __z::Pairing) -> __z::Walk {
                    __z::wrapper::pair_direction(self, direction, pairing)
                }

                #[inline]
                unsafe fn witness(&self, shadows: &mut __z::Shadows) -> ::core::mem::MaybeUninit<Self> {
                    unsafe { __z::wrapper::witness(self, shadows) }
                }
            }
        };
    }
}
