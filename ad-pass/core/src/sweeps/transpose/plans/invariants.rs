//! Loads a tangent before a loop if each iteration loads the same one, so that its adjoint is summed apart and added
//! once.
//!
//! Added term by term, a long sum would be lost in the rounding of whatever the caller's gradient holds already.

use super::stencils::in_first_iteration;
use crate::ir::Slope;
use crate::ir::cfg::Cfg;
use crate::ir::extent::is_fixed;
use crate::linearize::linear::{Linear, Linearized};
use smallvec::smallvec;

pub fn hoist(code: &mut Linearized, cfg: &Cfg) {
    for (of, data) in &cfg.loops {
        let (shape, mut written) = (cfg.shape(&code.function, of), Vec::new());
        for op in data.blocks.iter().flat_map(|&block| &code.ops[block]) {
            match *op {
                Linear::Store { address, .. } | Linear::AddShared { address, .. } => written.push(code.zones[address]),
                Linear::Range { .. } | Linear::Through { .. } => written.push(None),
                _ => {}
            }
        }
        let is_sure = |&&block: &&_| cfg.innermost[block] == Some(of) && cfg.dominators.dominates(block, shape.latch);
        for &block in data.blocks.iter().filter(is_sure) {
            for index in 0..code.ops[block].len() {
                let Linear::Load { out, address, align } = code.ops[block][index] else { continue };
                let zone = code.zones[address];
                let is_kept = written.iter().all(|&other| other.is_some() && other != zone);
                if zone.is_some() && is_kept && is_fixed(&code.function, cfg, address, of) {
                    let (sharing, read) = (code.sharing[address], code.narrow_reads[address]);
                    let address = in_first_iteration(&mut code.function.at(shape.preheader), cfg, of, address);
                    let before = code.new_tangent(shape.preheader, code.tangents[out].ty);
                    (code.zones[address], code.sharing[address], code.narrow_reads[address]) = (zone, sharing, read);
                    code.emit(shape.preheader, Linear::Load { out: before, address, align });
                    code.ops[block][index] = Linear::Sum { out, terms: smallvec![(before, Slope::One)] };
                }
            }
        }
    }
}
