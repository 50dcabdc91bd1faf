//! A replay cannot look into a primitive, so it can neither log what that reads nor leave out what it writes.

use super::tracking::pointers_used;
use super::{Checkpoints, Refusal};
use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::Site;
use crate::analysis::uses::made_at;
use crate::ir::*;
use rustc_hash::FxHashSet;

impl Checkpoints {
    /// Whether a product must run as loops that a replay can see.
    pub fn needs_model(&self, site: Site<'_>) -> bool {
        self.modelled.contains(&site.place())
    }

    pub(super) fn check_primitives(&mut self, analysis: &Analysis<'_>, sites: &[Site<'_>]) -> Result<(), Refusal> {
        let instances = &analysis.flow.instances;
        for (call, primitive) in sites.iter().filter_map(|&site| Some((site, instances.primitive(site)?))) {
            let (place, callees) = (call.place(), instances.under(call));
            let inner: Vec<Site<'_>> = callees.into_iter().flat_map(|callee| instances.sites_of(callee)).collect();
            let is_external = inner.iter().map(|&site| pointers_used(analysis, site)).any(|[read, written]| {
                read.is_some_and(|it| self.is_logged(analysis, it))
                    || written.is_some_and(|it| self.is_external(analysis, it))
            });
            match primitive {
                Primitive::Product { .. } if is_external => _ = self.modelled.insert(place),
                _ if is_external => return Err(("a rule uses memory that is also seen from outside the loss", place)),
                Primitive::Saving if !only_copies(analysis, call, &inner) => {
                    return Err(("a rule keeps a value that is shared, such as an `Rc`", place));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A replay cannot ask the library again for the value of a product whose operands may have changed.
    pub(super) fn log_library_values(&mut self, analysis: &Analysis<'_>, sites: &[Site<'_>]) {
        let calls = || sites.iter().filter(|site| site.data.op == Op::Foreign(Effect::LibraryValue));
        let reads_logged = |call: &&Site<'_>| {
            let mut operands = call.data.args.iter().zip(call.args());
            operands.any(|(&value, node)| call.function.ty(value) == Type::Ptr && self.is_logged(analysis, node))
        };
        // The calls that fetch and free the values stand in the same function as the one that computes them.
        let logging: FxHashSet<_> = calls().filter(reads_logged).map(|call| call.instance).collect();
        self.effects.extend(calls().filter(|call| logging.contains(&call.instance)).map(|call| call.place()));
    }
}

/// Whether saving a rule's state writes nothing but that state, which is dropped long after the replay is undone.
fn only_copies(analysis: &Analysis<'_>, call: Site<'_>, inner: &[Site<'_>]) -> bool {
    let facts = &analysis.flow.facts;
    let own: FxHashSet<Object> =
        inner.iter().filter_map(|&site| made_at(analysis, site)).chain(facts[call.arg(1)].objects()).collect();
    inner.iter().all(|&site| {
        let mut written = pointers_used(analysis, site)[1].into_iter().flat_map(|pointer| facts[pointer].objects());
        site.data.op.barrier().is_none() && written.all(|object| own.contains(&object))
    })
}
