//! Copies a loop into a function of its own, with what it calls, and without what lanes have no use for.

use super::roots::Roots;
use super::{Obstacle, Place, Shadows, extensions, tidy};
use crate::ir::cfg::Cfg;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Vectors make code several times as long to compile.
const MOST_INSTRUCTIONS: usize = 5000;
const DEEPEST_CALL: usize = 6;

/// What the call passes for one parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Value(Value),
    /// The first value of one of the loop's variables.
    Variable(usize),
    /// Where the block that this instruction has made starts, and its size. The pointer must lead into it.
    Start {
        made: Inst,
        pointer: Value,
    },
    Size(Inst),
}

/// Its entry jumps to the loop. Its one dead end is empty, and it has no switches.
pub struct Outlined {
    pub function: Function,
    pub inputs: Vec<Input>,
    /// Which of the loop's variables it still has. The others never change.
    pub carried: Vec<usize>,
    /// The stores that stand for additions to a shadow. They have the amount in place of the sum.
    pub additions: FxHashSet<Inst>,
    pub shadows: Shadows,
}

struct Copier<'g> {
    generated: &'g Generated,
    out: Outlined,
    dead_end: Block,
    depth: usize,
}

/// The blocks of one function that are being copied.
struct Source<'s> {
    function: &'s Function,
    cfg: &'s Cfg,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
    /// Where a return or the loop's exit goes.
    after: Block,
}

pub fn outline(generated: &Generated, place: Place<'_>) -> Result<Outlined, Obstacle> {
    let (parent, data) = (&generated.functions[place.id], &place.cfg.loops[place.of]);
    let mut function = Function::new(format!("lanes.{}", parent.name), parent.origin);
    let [dead_end, after] = [(); 2].map(|()| function.new_block());
    function.blocks[after].exit = Exit::ret(&[]);
    let variables = &parent.blocks[data.header].params;
    let starts = Vec::from_iter(variables.iter().map(|&it| function.add_param(function.entry, parent.ty(it))));
    let inputs = (0..starts.len()).map(Input::Variable).collect();
    let out =
        Outlined { function, inputs, carried: Vec::new(), additions: FxHashSet::default(), shadows: place.shadows };
    let mut copier = Copier { generated, out, dead_end, depth: 0 };
    let header = copier.copy(parent, place.cfg, &data.blocks, after)?;

    let Copier { mut out, .. } = copier;
    let (entry, variables) = (out.function.entry, out.function.blocks[header].params.clone());
    out.function.blocks[entry].exit = Exit::jump(header, starts);
    // Under `grad`, nothing looks at the value.
    for at in (0..variables.len()).filter(|&at| !place.is_used[parent.blocks[data.header].params[at]]) {
        let edges = out.function.blocks.iter_mut().filter(|it| it.0 != entry).flat_map(|it| &mut it.1.exit.edges);
        edges.filter(|edge| edge.to == header).for_each(|edge| edge.args[at] = variables[at]);
    }
    remove_frees(&mut out.function)?;
    out.additions = find_additions(&mut out.function, place.shadows);
    extensions::extend_early(&mut out.function);
    tidy::tidy(&mut out.function, header);
    out.carried =
        (0..variables.len()).filter(|&at| out.function.blocks[header].params.contains(&variables[at])).collect();
    Ok(out)
}

impl Copier<'_> {
    /// Returns the copy of the first block.
    fn copy(&mut self, function: &Function, cfg: &Cfg, blocks: &[Block], after: Block) -> Result<Block, Obstacle> {
        let mut source = Source { function, cfg, values: FxHashMap::default(), blocks: FxHashMap::default(), after };
        for &block in blocks {
            let copy = self.out.function.new_block();
            source.blocks.insert(block, copy);
            for &param in &function.blocks[block].params {
                source.values.insert(param, self.out.function.add_param(copy, function.ty(param)));
            }
        }
        for &block in blocks {
            let mut at = source.blocks[&block];
            for &inst in &function.blocks[block].insts {
                at = self.instruction(&mut source, &function.insts[inst], at)?;
            }
            self.out.function.blocks[at].skips = function.blocks[block].skips;
            self.exit(&mut source, &function.blocks[block].exit, at);
        }
        Ok(source.blocks[&blocks[0]])
    }

    fn values(&mut self, source: &mut Source<'_>, values: &[Value]) -> Vec<Value> {
        let Outlined { function, inputs, .. } = &mut self.out;
        let copy = |&value: &Value| {
            let ValueData { ty, def } = source.function.values[value];
            *source.values.entry(value).or_insert_with(|| match def {
                Def::Constant(constant) => function.constant(ty, constant),
                _ => {
                    inputs.push(Input::Value(value));
                    function.add_param(function.entry, ty)
                }
            })
        };
        values.iter().map(copy).collect()
    }

    /// Returns the block in which the copy goes on.
    fn instruction(&mut self, source: &mut Source<'_>, data: &InstData, at: Block) -> Result<Block, Obstacle> {
        if data.op == Op::Support(Routine::Rewind) || (data.op.is_hint() && data.results.is_empty()) {
            return Ok(at);
        }
        if self.out.function.insts.len() > MOST_INSTRUCTIONS || self.depth > DEEPEST_CALL {
            return Err("an iteration has too much code");
        }
        let args = self.values(source, &data.args);
        if let Op::CallGenerated(callee) = data.op {
            return self.inline(source, data, &self.generated.functions[callee], args, at);
        }
        let op =
            if data.op == Op::Support(Routine::AllocateTransient) { Op::Support(Routine::Allocate) } else { data.op };
        check(op)?;
        let types = Vec::from_iter(data.results.iter().map(|&result| source.function.ty(result)));
        let inst = self.out.function.at(at).inst(op, &args, &types);
        let copy = &mut self.out.function.insts[inst];
        // What LLVM knew of an access may hold only within one iteration.
        (copy.origin, copy.if_full) = (data.origin.filter(|_| data.op.is_pure()), data.if_full);
        source.values.extend(data.results.iter().copied().zip(copy.results.clone()));
        Ok(at)
    }

    fn inline(
        &mut self,
        source: &mut Source<'_>,
        call: &InstData,
        callee: &Function,
        args: Vec<Value>,
        at: Block,
    ) -> Result<Block, Obstacle> {
        let (cfg, after) = (Cfg::new(callee), self.out.function.new_block());
        if cfg.order.is_empty() {
            return Err("it calls a function that never returns");
        }
        let results = Vec::from_iter(callee.results.iter().map(|&ty| self.out.function.add_param(after, ty)));
        source.values.extend(call.results.iter().copied().zip(results));
        self.depth += 1;
        let first = self.copy(callee, &cfg, &cfg.order, after)?;
        self.depth -= 1;
        self.out.function.blocks[at].exit = Exit::jump(first, args);
        Ok(after)
    }

    fn exit(&mut self, source: &mut Source<'_>, exit: &Exit, mut at: Block) {
        let args = self.values(source, &exit.args);
        let edge = |edge: &Edge| match source.blocks.get(&edge.to) {
            Some(&to) => Edge { to, args: self.values(source, &edge.args) },
            None => Edge::to(if source.cfg.is_dead_end(edge.to) { self.dead_end } else { source.after }),
        };
        let (mut edges, function) = (Vec::from_iter(exit.edges.iter().map(edge)), &mut self.out.function);
        let last = edges.pop().unwrap_or(Edge { to: source.after, args: args.clone() });
        for (number, edge) in edges.into_iter().enumerate() {
            let ExitKind::Switch(cases) = &exit.kind else {
                return function.blocks[at].exit = Exit::branch(args[0], edge, last);
            };
            let (case, next) =
                (function.constant(function.ty(args[0]), Constant::Bits(cases[number])), function.new_block());
            let is_case = function.at(at).compare(Comparison::Eq, args[0], case);
            function.blocks[std::mem::replace(&mut at, next)].exit = Exit::branch(is_case, edge, Edge::to(next));
        }
        function.blocks[at].exit = Exit::jump(last.to, last.args);
    }
}

fn check(op: Op) -> Result<(), Obstacle> {
    match op {
        Op::Load(access) | Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access) => {
            if access.ordered || access.keyed || access.merges {
                Err("it uses atomic or volatile memory")
            } else {
                Ok(())
            }
        }
        Op::Push { .. } | Op::Pop(_) | Op::PushBytes(_) | Op::PopBytes(_) | Op::Reserve { .. } => Ok(()),
        Op::Stack { .. } | Op::Foreign(Effect::Allocate { .. } | Effect::Free { .. }) => Ok(()),
        Op::Support(Routine::Allocate | Routine::Release) => Ok(()),
        Op::LongSum(LongSum::Add { .. } | LongSum::Take { .. }) => Ok(()),
        Op::Support(Routine::PutBack | Routine::WarnIfArgument) => Ok(()),
        _ if op.is_pure() || op.is_hint() => Ok(()),
        Op::Foreign(Effect::Reallocate { .. }) => Err("a vector grows in it"),
        Op::Call(_) => Err("it calls a function that is too large to be inlined"),
        Op::CallRule(_) | Op::CallStrided { .. } => Err("it has a matrix product or a rule"),
        Op::Support(routine) => Err(why_called(routine)),
        Op::Table { .. } => Err("it is on the slow path"),
        Op::LongSum(_) => Err("a loop in it adds to a long sum in `f32`"),
        _ => Err("it calls code that has side effects"),
    }
}

fn why_called(routine: Routine) -> Obstacle {
    use Routine::*;
    match routine {
        Mark => "a loop in it makes arrays in each iteration",
        AddShared | SharedSpan | SameSpan | MoveToShared => "it is in a parallel loop",
        NewHandle | ReadHandle | Slot | Key => "it is on the slow path",
        Nudge | BeginProbes | LoadProbe | StoreProbe | ClearProbes | CopyProbes | NoteFragile => {
            "it checks a test for an exact value"
        }
        Fail | Raise | FailIf | FailUnlessZero | FailIfChanged | NoteUnknown | FailIfUnknown => {
            "its derivative may have to be refused when it runs"
        }
        _ => "its derivative keeps records of its memory",
    }
}

/// A group's own blocks are given back together, when it ends. It may free no others.
fn remove_frees(function: &mut Function) -> Result<(), Obstacle> {
    let roots = Roots::of(function, Vec::new());
    let frees = |data: &InstData| data.op.frees();
    let is_own = |pointer: Value| !roots[pointer].roots.is_empty() && !roots[pointer].is_mixed;
    if function.reachable_insts().any(|data| frees(data) && !is_own(data.args[0])) {
        return Err("an iteration frees memory that it may not have made");
    }
    function.blocks.values_mut().for_each(|data| data.insts.retain(|&inst| !frees(&function.insts[inst])));
    Ok(())
}

/// The access, the address and the amount, if the instructions begin with an addition to memory in any order.
pub fn addition(function: &Function, insts: &[Inst]) -> Option<(Access, [Value; 2])> {
    let [load, sum, store] = insts.first_chunk()?.map(|inst| &function.insts[inst]);
    let (Op::Load(_), Op::Math(Math::Add, flags), Op::Store(access)) = (load.op, sum.op, store.op) else { return None };
    let is_one = (sum.args[0], store.args[0], store.args[1]) == (load.results[0], load.args[0], sum.results[0]);
    (is_one && flags.may_reassociate()).then(|| (access, [store.args[0], sum.args[1]]))
}

fn find_additions(function: &mut Function, shadows: Shadows) -> FxHashSet<Inst> {
    let is_to_adjoint = |access: Access| match shadows {
        Shadows::Adjoints => access.space == Space::Shadow,
        Shadows::Tangents => access.adds == Some(Access::ALONE),
    };
    let mut additions = FxHashSet::default();
    for block in function.reachable() {
        for insts in function.blocks[block].insts.clone().windows(3) {
            if let Some((_, [_, amount])) = addition(function, insts).filter(|it| is_to_adjoint(it.0)) {
                function.insts[insts[2]].args[1] = amount;
                additions.insert(insts[2]);
            }
        }
    }
    additions
        .extend(function.insts.iter().filter(|it| matches!(it.1.op, Op::LongSum(LongSum::Add { .. }))).map(|it| it.0));
    additions
}
