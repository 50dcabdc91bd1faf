//! From symbols to the names that they have in the source.

/// For a while, it hides the name of a function that only shares it with one of the library.
pub const OWN_PREFIX: &str = "zymase.own.";

/// The name that a person would know the symbol by.
pub fn readable(symbol: &str) -> String {
    let symbol = without_copy_suffix(symbol).trim_start_matches(OWN_PREFIX);
    match rustc_demangle::try_demangle(symbol) {
        Ok(path) => format!("{path:#}"),
        Err(_) => demangle_cxx(symbol).unwrap_or_else(|| symbol.to_owned()),
    }
}

/// Sharing a symbol between modules, or linking two of one name, adds a suffix.
pub fn without_copy_suffix(symbol: &str) -> &str {
    let symbol = symbol.split_once(".zy.").map_or(symbol, |(name, _)| name);
    match symbol.rsplit_once('.') {
        Some((name, number)) if number.bytes().all(|byte| byte.is_ascii_digit()) => without_copy_suffix(name),
        _ => symbol,
    }
}

/// Without parameters or template arguments.
pub fn demangle_cxx(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    Some(without_template_arguments(&parsed.demangle_with_options(&options).ok()?))
}

fn without_template_arguments(name: &str) -> String {
    let (path, operator) =
        name.split_at(name.rfind("operator").filter(|&at| !name[at..].contains("::")).unwrap_or(name.len()));
    let mut depth = 0;
    let is_outside = |&c: &char| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth <= 0 && c != '>'
    };
    let symbol_end =
        operator.char_indices().skip("operator<<".len()).find(|it| it.1 == '<').map_or(operator.len(), |it| it.0);
    path.chars().filter(is_outside).chain(operator[..symbol_end].chars()).collect()
}

/// A symbol's path with no generic arguments, the same in both of rustc's manglings.
pub fn plain_path(symbol: &str) -> String {
    without_generics(&readable(symbol))
}

/// Whether the compiler wrote this function to drop a value. Rust 1.97 renamed them.
pub fn is_drop_glue(symbol: &str) -> bool {
    matches!(plain_path(symbol).as_str(), "core::ptr::drop_in_place" | "core::ptr::drop_glue")
}

/// Without the generic arguments at its end.
pub fn without_arguments(path: &str) -> &str {
    path.split_once("::<").filter(|(_, rest)| !rest.starts_with("impl ")).map_or(path, |(path, _)| path)
}

/// Whether the item is defined in this crate or module, or is a method of a type that is. `module` ends with `::`.
pub fn is_within(path: &str, module: &str) -> bool {
    path.trim_start_matches('<').starts_with(module)
}

pub fn without_generics(path: &str) -> String {
    let (mut plain, mut depth) = (String::new(), 0);
    for c in path.trim_start_matches('<').replace("->", "").replace("::<", "<").chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = 0.max(depth - 1),
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    let parts = plain.split("::").map(|part| if part.starts_with("{closure#") { "{{closure}}" } else { part });
    parts.collect::<Vec<_>>().join("::")
}

#[cfg(test)]
mod tests {
    use super::{is_drop_glue, without_generics};

    #[test]
    fn drop_glue_is_known_before_and_after_rust_1_97() {
        assert!(is_drop_glue("_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h1837e4722c0020a3E"));
        assert!(is_drop_glue(
            "_RINvNtCs8NwYtU1Mohg_4core3ptr9drop_glueINtNtCsbEht8wFNRx7_5alloc3vec3VechEECsiE10GnnXQvD_1d"
        ));
        assert!(!is_drop_glue("_ZN4mine9drop_glue17h0123456789abcdefE"));
    }

    #[test]
    fn both_manglings_give_one_path() {
        for (legacy, v0) in [
            ("a::Job<F,R>::new", "<a::Job<fn() -> f64, b::C<u8>>>::new"),
            ("a::join::{{closure}}", "a::join::<b::main::{closure#1}>::{closure#0}"),
            ("<a::Job<F> as a::Run>::run", "<a::Job<u8> as a::Run>::run"),
        ] {
            assert_eq!(without_generics(legacy), without_generics(v0));
        }
    }
}
