//! The path of a Rust method, which each of rustc's manglings spells in its own way.

use super::names::without_generics;

/// The parts of a demangled path, with their generic arguments.
pub struct Method<'a> {
    ty: &'a str,
    of_trait: Option<&'a str>,
    /// From the `::` before its name.
    rest: &'a str,
}

impl<'a> Method<'a> {
    /// `None` unless the path has an `impl`'s header, as `<T as Trait>::f`, `<T>::f` and `m::<impl Trait for T>::f` do.
    pub fn parse(path: &'a str) -> Option<Self> {
        if let Some(rest) = path.strip_prefix('<') {
            let (header, rest) = split_outside_brackets(rest, ">")?;
            let (ty, of_trait) = split_outside_brackets(header, " as ").map_or((header, None), |it| (it.0, Some(it.1)));
            return Some(Method { ty, of_trait, rest });
        }
        let (header, rest) = split_outside_brackets(path.split_once("::<impl ")?.1, ">")?;
        let (of_trait, ty) = split_outside_brackets(header, " for ").map_or((None, header), |it| (Some(it.0), it.1));
        Some(Method { ty, of_trait, rest })
    }

    /// `a::Type::f` or `<a::Type as a::Trait>::f`.
    pub fn path(&self) -> String {
        let [ty, rest] = [self.ty, self.rest].map(without_generics);
        match self.of_trait {
            Some(of_trait) => format!("<{ty} as {}>{rest}", without_generics(of_trait)),
            None => ty + &rest,
        }
    }

    /// Whether a crate other than the type's and std's could have written it, for its own trait or with its own operand.
    pub fn may_be_foreign(&self) -> bool {
        let own = crates_in(self.ty).next();
        crates_in(self.of_trait.unwrap_or_default())
            .any(|it| Some(it) != own && !matches!(it, "core" | "alloc" | "std"))
    }
}

fn crates_in(text: &str) -> impl Iterator<Item = &str> {
    let paths = text.split(|c: char| !(c.is_alphanumeric() || matches!(c, '_' | ':')));
    paths.filter_map(|path| Some(path.split_once("::")?.0)).filter(|name| !name.is_empty())
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0;
    for (at, c) in text.char_indices().filter(|&(at, c)| c != '>' || !text[..at].ends_with('-')) {
        if depth == 0 && text[at..].starts_with(separator) {
            return Some((&text[..at], &text[at + separator.len()..]));
        }
        depth += i32::from(c == '<') - i32::from(c == '>');
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Method;

    #[test]
    fn a_method_has_one_path_wherever_its_impl_stands() {
        let path = |text| Method::parse(text).unwrap().path();
        assert_eq!(["a::m::<impl a::Job<F>>::new", "<a::Job<fn() -> f64>>::new::<u8>"].map(path), ["a::Job::new"; 2]);
        let of_trait = ["a::m::<impl a::Run<T> for f64>::run", "<f64 as a::Run<<b::C as b::D>::E>>::run::<u8>"];
        assert_eq!(of_trait.map(path), ["<f64 as a::Run>::run"; 2]);
    }

    #[test]
    fn another_crate_may_write_a_method_for_its_own_trait_or_operand() {
        let is_foreign = |text| Method::parse(text).unwrap().may_be_foreign();
        assert_eq!(
            ["<a::T as b::Run>::run", "b::<impl core::ops::Sub<b::U> for &a::T>::sub"].map(is_foreign),
            [true; 2]
        );
        let own = ["<a::T<b::U> as a::Run>::run::<b::U>", "<a::T as core::ops::Sub<a::U>>::sub", "<a::T<b::U>>::new"];
        assert_eq!(own.map(is_foreign), [false; 3]);
    }
}
