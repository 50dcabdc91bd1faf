//! Linearized code as text. The linear operations stand as comments where they run.

use super::linear::{Linear, Linearized, Sweeps, Tangent};
use crate::ir::text::{FunctionPrinter, Printer};
use crate::ir::{Block, Generated, Slope};

fn list(tangents: &[Tangent]) -> String {
    tangents.iter().map(Tangent::to_string).collect::<Vec<_>>().join(", ")
}

impl Linearized {
    pub fn print(&self, printer: &Printer<'_>, generated: &Generated, sweeps: Sweeps) -> String {
        let printer = printer.of(&self.function, generated);
        let comments = |block: Block, place: usize| {
            let here = self.ops[block].iter().zip(&self.places[block]).filter(|it| *it.1 == place);
            here.map(|(op, _)| linear(&printer, op)).collect()
        };
        let signature = format!("; tangents ({}) -> ({})\n", list(&self.params), list(&self.results));
        signature + &printer.as_generated(sweeps.forward, comments)
    }
}

fn linear(printer: &FunctionPrinter<'_>, op: &Linear) -> String {
    let value = |value| printer.value(value);
    match *op {
        Linear::Sum { out, ref terms } if terms.is_empty() => format!("{out} = 0"),
        Linear::Sum { out, ref terms } => {
            let terms: Vec<String> = terms.iter().map(|&(input, slope)| term(printer, input, slope)).collect();
            format!("{out} = {}", terms.join(" + "))
        }
        Linear::Moves(ref moves) => {
            let one = |&(out, input): &(Tangent, Option<Tangent>)| {
                format!("{out} <- {}", input.map_or("0".to_owned(), |input| input.to_string()))
            };
            moves.iter().map(one).collect::<Vec<_>>().join(", ")
        }
        Linear::Load { out, address, .. } => format!("{out} = load {}", value(address)),
        Linear::AddShared { address, input, .. } => format!("add_shared {}, {input}", value(address)),
        Linear::Store { address, input, .. } => format!("store {}, {input}", value(address)),
        Linear::Seed { input, weight } => format!("seed {input}, {}", value(weight)),
        Linear::Output { input, address } => format!("output {input}, {}", value(address)),
        Linear::Unknown { out, when, .. } => format!("{out} = unknown if {}", value(when)),
        Linear::Forbid { input, when, .. } => format!("forbid {input} if {}", value(when)),
        Linear::Range { op, ref args } => format!("range {} {}", printer.op(op), printer.values(args)),
        Linear::Through { ref outs, ref inputs, .. } => {
            format!("({}) = the next instruction on ({})", list(outs), list(inputs))
        }
    }
}

fn term(printer: &FunctionPrinter<'_>, input: Tangent, slope: Slope) -> String {
    let value = |value| printer.value(value);
    match slope {
        Slope::One => input.to_string(),
        Slope::MinusOne => format!("-{input}"),
        Slope::Times(factor) | Slope::Weight(factor) => format!("{input} * {}", value(factor)),
        Slope::Over(divisor) => format!("{input} / {}", value(divisor)),
        Slope::Square(factor) => format!("{input} * {}^2", value(factor)),
        Slope::Ratio(numerator, divisor) => format!("{input} * {} / {}", value(numerator), value(divisor)),
        Slope::Share(is_chosen, is_tie) => format!("({input} if {}, halved if {})", value(is_chosen), value(is_tie)),
        Slope::When(condition, true) => format!("({input} if {})", value(condition)),
        Slope::When(condition, false) => format!("({input} unless {})", value(condition)),
    }
}
