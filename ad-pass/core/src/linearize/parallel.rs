//! A parallel loop's derivative: calls of `support/host/loops/parallel.rs`, which runs the body's sweeps on threads.

use super::Linearizer;
use crate::analysis::Form;
use crate::ir::parallel::*;
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Sharing, Sweeps};
use crate::report::Problem;
use crate::report::diagnostic::Severity;
use crate::report::refusals;
use crate::schedule::parallel::{Schedule, can_repeat};
use cranelift_entity::SecondaryMap;
use zymase_abi::support::loop_traits::{CAN_REPEAT, IS_NARROW};

/// What the generated functions of a body take and give, besides the program's own operands and result.
#[derive(Clone, Copy)]
struct Body {
    has_shadow: bool,
    has_tangent: bool,
}

/// The parts of a loop's derivative that depend on which variant of its body it runs.
#[derive(Clone, Copy)]
pub struct ThreadedLoop {
    schedule: Schedule,
    body: Body,
    /// Those that linearization wrote.
    pub sweeps: Sweeps,
    /// They give the addresses of the two sweeps of an iteration.
    tasks: [Inst; 2],
    run: Inst,
    traits: Value,
}

impl Linearizer<'_, '_, '_> {
    /// Writes the whole function and returns true, if it is a loop that keeps its threads.
    pub(super) fn run_on_threads(&mut self) -> bool {
        if self.shared.loops.is_in_iteration(self.instance) {
            self.out.sharing = SecondaryMap::with_default(Sharing::UNKNOWN);
        }
        let Some(schedule) = self.shared.loops.schedule_of(self.instance) else { return false };
        self.remark(match schedule {
            Ok(Schedule::Forward) => "runs on threads".to_owned(),
            Ok(Schedule::AtOnce) => "both sweeps run on threads, and each block is reversed at once".to_owned(),
            Ok(Schedule::Taped) => "both sweeps run on threads, and each block keeps its tape".to_owned(),
            Err(obstacle) => format!("runs on one thread, because {obstacle}"),
        });
        schedule.map(|schedule| self.write_loop(schedule)).is_ok()
    }

    /// Records who else may add to `address`, which is in the shadow of `pointer`.
    pub(super) fn note_sharing(&mut self, address: Value, pointer: Value) -> Sharing {
        let sharing = self.shared.loops.sharing(self.analysis, self.instance, self.node(pointer));
        self.out.sharing[address] = sharing;
        sharing
    }

    fn remark(&mut self, words: String) {
        let instances = &self.analysis.flow.instances;
        let place = instances.all[self.instance].caller.expect("a loop is not the root");
        let problem = Problem::new(format!("parallel loop: {words}"), "");
        let remark = self.shared.reporter.at(instances, place, Severity::Remark, problem);
        let known = &mut *self.shared.diagnostics;
        if !known.iter().any(|known| known.cause == remark.cause && known.chain.first() == remark.chain.first()) {
            known.push(remark);
        }
    }

    fn write_loop(&mut self, schedule: Schedule) {
        let (analysis, instances) = (self.analysis, &self.analysis.flow.instances);
        let callee = *instances.all[self.instance].callees.values().next().expect("a loop has a body");
        let sweeps = self.shared.sweeps[callee].expect("only its body gives a loop work");
        let has_tangent = |instance| instances.returned(instance).any(|node| analysis.form(node) != Form::Constant);
        let body = Body {
            has_shadow: instances.params(callee).take(1).any(|env| analysis.form(env) == Form::Shadow),
            has_tangent: has_tangent(callee),
        };
        let args = instances.function(self.instance).params();
        let [shadow, output] = [ENV, OUTPUT].map(|operand| self.shadow_or_null(args[operand]));
        let (directions, mut b) = (self.shared.mode.width.into(), self.b());
        let directions = b.size(directions);
        let (null, tape) = (b.function.zero(Type::Ptr), b.size(instances.program.nesting().into()));
        let tasks = [(); 2].map(|()| b.inst(Op::Cast(Cast::Reinterpret), &[null], &[Type::Ptr]));
        let [first, second] = tasks.map(|task| b.function.insts[task].results[0]);
        let operands =
            [args[COUNT], args[RUNNER], args[ENV], shadow, output, args[SIZE], first, second, tape, directions];
        let state = b.support(Routine::BeginLoop, &operands, Type::Ptr);
        let run = b.inst(Op::Support(Routine::LoopForward), &[state], &[Type::F64]);
        let inst =
            if schedule == Schedule::Forward { b.effect(Op::Support(Routine::LoopTangent), &[state]) } else { run };
        let sum = b.function.insts[run].results[0];
        b.function.blocks[b.block].exit = Exit::ret(&[sum]);
        self.return_probe_of_sum(sum);

        let call = *instances.all[self.instance].callees.keys().next().expect("a loop has a body");
        let text = if schedule == Schedule::AtOnce { self.message(call, refusals::lost_seed()) } else { null };
        let flag = |is_set: bool, flag: usize| if is_set { flag as i64 } else { 0 };
        let can_repeat = schedule == Schedule::AtOnce && can_repeat(analysis, self.instance);
        let traits =
            self.b().size(flag(analysis.has_narrow_tangents(callee), IS_NARROW) | flag(can_repeat, CAN_REPEAT));
        let (out, transpose) = (self.new_tangent(Type::F64), Op::Support(Routine::LoopReverse));
        self.emit(Linear::Through {
            inst,
            transpose,
            args: [state, traits, text][..].into(),
            outs: vec![out],
            inputs: Vec::new(),
        });
        self.out.results.extend(has_tangent(self.instance).then_some(out));
        let threaded = *self.out.threaded.insert(ThreadedLoop { schedule, body, sweeps, tasks, run, traits });
        threaded.aim(&mut self.out, self.shared.generated, sweeps, true);
    }
}

impl ThreadedLoop {
    pub fn is_taped(self) -> bool {
        self.schedule == Schedule::Taped
    }

    /// Has the loop run these functions as its body. Unless it `is_taped`, it will not be reversed.
    pub fn aim(self, code: &mut Linearized, generated: &mut Generated, body: Sweeps, is_taped: bool) {
        let schedule = if is_taped { self.schedule } else { Schedule::Taped };
        let first = if schedule == Schedule::AtOnce { generated.reserve() } else { body.forward };
        code.at_once = Vec::from_iter((schedule == Schedule::AtOnce).then_some((body.forward, first)));
        let second = (is_taped && schedule == Schedule::Taped).then(|| self.body.reverse_sweep(body.reverse));
        let (block, function) = (code.function.entry, &mut code.function);
        let null = function.zero(Type::Ptr);
        for (inst, task) in self.tasks.into_iter().zip([Some(self.body.first_sweep(first, schedule)), second]) {
            match task {
                Some(task) => function.redefine(inst, Op::AddressOf(generated.functions.push(task)), &[]),
                None => function.redefine(inst, Op::Cast(Cast::Reinterpret), &[null]),
            }
        }
        let run = &mut function.insts[self.run];
        run.op = Op::Support(if schedule == Schedule::AtOnce { Routine::LoopAtOnce } else { Routine::LoopForward });
        run.args.truncate(1);
        run.args.extend((schedule == Schedule::AtOnce).then_some(self.traits));
        if !is_taped {
            let state = run.args.clone();
            function.at(block).support(Routine::LoopTangent, &state, Type::F64);
        }
    }
}

const NUMBER: Access = Access { space: Space::Any, ..Access::primal(8) };

/// A `Task` of `support/host/loops/parallel.rs`. `write` gets its parameters, and gives its result.
fn task(write: impl FnOnce(&mut Builder<'_>, [Value; 4]) -> Value) -> Function {
    // With no dot, LLVM's calls of libm's `round` would come here.
    let mut function = Function::new("parallel.iteration".to_owned(), None);
    let entry = function.entry;
    let [env, shadow, index, number] =
        [Type::Ptr, Type::Ptr, Type::I64, Type::Ptr].map(|ty| function.add_param(entry, ty));
    let mut b = function.at(entry);
    let [shadow, number] = [shadow, number].map(|it| b.new_shadow(Op::Cast(Cast::Reinterpret), &[it]));
    let result = write(&mut b, [env, shadow, index, number]);
    (function.blocks[entry].exit, function.results) = (Exit::ret(&[result]), vec![Type::F64]);
    function
}

impl Body {
    fn seed(self, b: &mut Builder<'_>, number: Value) -> Option<Value> {
        self.has_tangent.then(|| b.value(Op::Load(NUMBER), &[number], Type::F64))
    }

    fn first_sweep(self, callee: FuncId, schedule: Schedule) -> Function {
        task(|b, [env, shadow, index, number]| {
            let mut args = vec![env, index];
            args.extend(self.has_shadow.then_some(shadow));
            if schedule == Schedule::AtOnce {
                args.extend(self.seed(b, number));
            }
            let call = b.inst(Op::CallGenerated(callee), &args, &[Type::F64]);
            if schedule == Schedule::Forward && self.has_tangent {
                let tangent = b.function.add_result(call, Type::F64);
                b.effect(Op::Store(NUMBER), &[number, tangent]);
            }
            b.function.insts[call].results[0]
        })
    }

    fn reverse_sweep(self, callee: FuncId) -> Function {
        task(|b, [.., number]| {
            let seed = self.seed(b, number);
            b.effect(Op::CallGenerated(callee), seed.as_slice());
            b.function.zero(Type::F64)
        })
    }
}
