//! The passes in order, for one request.

use super::activity;
use super::options::{Options, Outcome};
use super::requests::Request;
use super::revise::{aliases, atomics, forks, retype, staging};
use crate::extract::program::Want;
use crate::extract::program::pointees::PointerCall;
use crate::libraries::formatting::Depth;
use crate::libraries::runtime_folder;
use crate::lift::{InputSource, Lifted, Reading, lift};
use crate::llvm::{Emitter, LlvmError, Value};
use crate::lower::lower;
use inkwell::module::Module;
use rustc_hash::FxHashMap;
use zymase_core::analysis::instances::Site;
use zymase_core::analysis::{Analysis, callbacks};
use zymase_core::finish::Purpose;
use zymase_core::finish::storage::Storage;
use zymase_core::ir::Barrier;
use zymase_core::ir::mode::{Direction, Nesting};
use zymase_core::options::Processor;
use zymase_core::pipeline::{self, Failure};
use zymase_core::report::{FrontEnd, Reporter};

pub struct Pipeline<'a, 'ctx> {
    pub module: &'a Module<'ctx>,
    pub options: &'a Options,
    pub outcome: Outcome,
    /// For each resolved inner derivative, its form that can be differentiated again.
    pub stand_ins: FxHashMap<Value<'ctx>, Value<'ctx>>,
    pub core: pipeline::Pipeline,
    pub processor: Processor,
}

impl<'ctx> Pipeline<'_, 'ctx> {
    pub fn resolve(&mut self, request: &Request<'ctx>, nesting: Nesting) -> Result<(), LlvmError> {
        let mut lifted = match lift(self.module, request.body, &self.stand_ins, Reading::WithRules) {
            Ok(lifted) => lifted,
            Err(mut refusal) => {
                refusal.chain.extend_from_slice(&self.options.requested_at);
                self.outcome.diagnostics.push(refusal);
                return Ok(());
            }
        };
        lifted.program.stops_at_refusal = self.processor != Processor::Cpu || request.is_from_enzyme();
        if !(self.read_rules(&mut lifted) && callbacks::resolve(&mut lifted.program, lifted.root))
            && self.want(Want::Formatting(Depth::Formatters))
        {
            return Ok(());
        }
        let analysis = Analysis::new(&lifted.program, lifted.root, self.options.force_fallback);
        if forks::run(self.module, &analysis, &lifted.origins, nesting)
            || atomics::run(self.module, &analysis, &lifted.origins)
        {
            return self.resolve(request, nesting);
        }
        for origin in analysis.flow.varying_calls_outside() {
            self.want(Want::Targets(PointerCall::of(self.module, lifted.origins.0[origin])));
        }
        let calls_back =
            |site: Site<'_>| site.data.op.barrier() == Some(Barrier::Callback) && analysis.flow.leaks(site);
        if analysis.flow.instances.sites().any(calls_back) {
            self.want(Want::Formatting(Depth::Drivers));
        }
        if !self.outcome.wanted.is_empty() {
            return Ok(());
        }
        if retype::run(self.module, &analysis, &lifted.origins)
            || aliases::run(self.module, &analysis, &lifted.origins)
            || (!self.options.force_fallback && staging::run(self.module, &analysis, &lifted.origins))
        {
            return self.resolve(request, nesting);
        }
        if self.options.print_activity {
            self.outcome.printed += &activity::write(&analysis, &lifted.origins, &self.options.requested_at);
        }
        let defined = self.define(request, &lifted, &analysis, nesting);
        self.outcome.diagnostics.append(&mut self.core.diagnostics);
        self.outcome.printed += &std::mem::take(&mut self.core.printed);
        defined.map_err(|failure| LlvmError(failure.to_string()))
    }

    /// Has the core differentiate the request, and lowers what it gives.
    fn define(
        &mut self,
        request: &Request<'ctx>,
        lifted: &Lifted<'ctx>,
        analysis: &Analysis<'_>,
        nesting: Nesting,
    ) -> Result<(), Failure> {
        let runtime = runtime_folder(request.body);
        let front_end = match runtime {
            Some(_) => FrontEnd::Runtime,
            None if request.is_from_enzyme() => FrontEnd::Enzyme,
            None => FrontEnd::Direct,
        };
        let source = &InputSource { origins: &lifted.origins, runtime };
        let reporter = Reporter { source, requested_at: &self.options.requested_at, front_end };
        let derivative = self.core.differentiate(analysis, &reporter, nesting)?;
        let code = self.core.finish(&derivative, Purpose::Run)?;
        lower(self.module, lifted, &code, self.processor, request.derivative);
        // Under fast math, a zero adjoint need not stay zero.
        let minds_seed = |storage: &Storage| storage.needs_true_seed || self.options.tuning.fast_math;
        self.outcome.needs_true_seed |= code.storage.as_ref().is_some_and(minds_seed);
        // To an enclosing derivative, a split one is code that it cannot see.
        if nesting.is_inner && derivative.mode.direction != Direction::Split {
            let code = self.core.finish(&derivative, Purpose::Differentiate)?;
            let stand_in =
                Emitter::new(self.module).add_function("symbolic_derivative", request.derivative.function_type());
            lower(self.module, lifted, &code, self.processor, stand_in);
            self.stand_ins.insert(request.derivative, stand_in);
        }
        Ok(())
    }

    /// Asks for more code, and returns true, unless the module has that already.
    fn want(&mut self, want: Want) -> bool {
        let is_new = !self.options.searched.contains(&want);
        if is_new && !self.outcome.wanted.contains(&want) {
            self.outcome.wanted.push(want);
        }
        is_new
    }

    /// Finds out what the code of each rule does. Returns false if a part of that has not been imported.
    fn read_rules(&self, lifted: &mut Lifted<'ctx>) -> bool {
        let mut known = FxHashMap::default();
        for origin in lifted.program.rules.values().flat_map(|rule| rule.functions()) {
            let function = lifted.origins.0[origin];
            if !known.contains_key(&function) && function.is_function() && !function.is_declaration() {
                let Ok(mut own) = lift(self.module, function, &self.stand_ins, Reading::AsWritten) else { continue };
                let Some(conduct) = callbacks::conduct_of(&mut own.program, own.root) else { return false };
                known.insert(function, conduct);
            }
            lifted.program.conducts.extend(known.get(&function).map(|conduct| (origin, conduct.clone())));
        }
        true
    }
}
