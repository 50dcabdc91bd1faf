//! Checks that linearized code is what the sweeps need.

use super::linear::Linearized;
use crate::ir::cfg::Cfg;
use crate::ir::verify;

impl Linearized {
    pub fn verify(&self) -> Result<(), String> {
        let (function, cfg) = (&self.function, Cfg::new(&self.function));
        verify::function(function)?;
        for &block in &cfg.order {
            let (ops, places) = (&self.ops[block], &self.places[block]);
            let fault = |what: String| Err(format!("{what}, in {block} of {}", function.name));
            if ops.len() != places.len() || !places.is_sorted() {
                return fault("the linear operations are out of order".to_owned());
            }
            let is_visible = |from| cfg.dominators.dominates(from, block);
            for op in ops {
                let hidden = op.coefficients().into_iter().find(|&it| !function.def_block(it).is_none_or(is_visible));
                if let Some(value) = hidden {
                    return fault(format!("a linear operation uses {value} before it is defined"));
                }
            }
        }
        Ok(())
    }
}
