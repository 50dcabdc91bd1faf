//! The form as text, for debugging the pass.

use super::*;
use std::fmt;

impl Function {
    fn list(&self, values: &[Value]) -> String {
        let show = |&value: &Value| match self.values[value].def {
            Def::Constant(Constant::Bits(_)) if self.ty(value).is_float() => {
                format!("{:?}", self.as_float(value).unwrap_or(0.0))
            }
            Def::Constant(Constant::Bits(bits)) => bits.to_string(),
            Def::Constant(constant) => format!("{constant:?}"),
            _ => value.to_string(),
        };
        values.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    fn definitions(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!("{value}: {:?}", self.ty(value))).collect::<Vec<_>>().join(", ")
    }

    fn show_edge(&self, edge: &Edge) -> String {
        format!("{}({})", edge.to, self.list(&edge.args))
    }

    fn show_inst(&self, inst: Inst) -> String {
        let data = &self.insts[inst];
        let assigned = if data.results.is_empty() { String::new() } else { self.definitions(&data.results) + " = " };
        let unwind = data.unwind.as_ref().map(|edge| format!(" unwind {}", self.show_edge(edge))).unwrap_or_default();
        format!("{assigned}{:?} {}{unwind}", data.op, self.list(&data.args))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "function {} -> {:?}", self.name, self.results)?;
        for block in self.reachable() {
            let data = &self.blocks[block];
            writeln!(f, "{block}({}):", self.definitions(&data.params))?;
            for &inst in &data.insts {
                writeln!(f, "    {}", self.show_inst(inst))?;
            }
            let edges: Vec<String> = data.exit.edges.iter().map(|edge| self.show_edge(edge)).collect();
            writeln!(f, "    {:?} {} {}", data.exit.kind, self.list(&data.exit.args), edges.join(" "))?;
        }
        Ok(())
    }
}
