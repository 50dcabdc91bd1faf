//! Rewrites the stores in PTX that are narrower than their registers.
//!
//! PTX says that they truncate. But if a float instruction made the register, `ptxas` 12.9 and 13.0 convert its value
//! to an integer. LLVM emits such stores for any float that is less aligned than its size.

use std::fmt::Write;

pub fn rewrite(ptx: &str) -> String {
    ptx.lines().map(|line| through_temporaries(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// LLVM names a register by its width.
fn register_bits(operand: &str) -> Option<u32> {
    let kinds = [("%rd", 64), ("%r", 32), ("%rs", 16)];
    let stem = operand.trim_end_matches(|c: char| c.is_ascii_digit());
    kinds.iter().find(|kind| kind.0 == stem).map(|kind| kind.1)
}

fn through_temporaries(line: &str) -> Option<String> {
    let (store, sources) = line.split_once("],")?;
    let opcode = store.split_whitespace().find(|word| !word.starts_with('@')).filter(|it| it.starts_with("st."))?;
    let bits: u32 = opcode.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let (mut before, mut operands) = (String::new(), Vec::new());
    for (index, source) in sources.split_once(';')?.0.split(',').enumerate() {
        let source = source.trim_matches([' ', '\t', '{', '}']);
        operands.push(match register_bits(source).filter(|&wide| wide > bits) {
            Some(wide) => {
                let (name, size) = (format!("narrow{index}"), bits.max(16));
                _ = write!(before, ".reg .b{size} {name}; cvt.u{bits}.u{wide} {name}, {source}; ");
                name
            }
            None => source.to_owned(),
        });
    }
    let operands = if sources.contains('{') { format!("{{{}}}", operands.join(", ")) } else { operands.concat() };
    (!before.is_empty()).then(|| format!("\t{{ {before}{}], {operands}; }}", store.trim_start()))
}
