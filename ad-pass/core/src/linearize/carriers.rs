//! How each value carries its derivative.

use super::Linearizer;
use crate::analysis::Form;
use crate::analysis::instances::Node;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use smallvec::{SmallVec, smallvec};

pub type Tangents = SmallVec<[Tangent; 1]>;

#[derive(Clone, Copy)]
pub struct Shadow {
    pub value: Value,
    /// For a pointer that is constant on some paths: whether `value` is an address. If not, it means nothing, unless
    /// the pointer is active: it may then be a float's bits, whose handle or poison must be kept.
    pub flag: Option<Value>,
}

pub fn shadow_type(ty: Type) -> Type {
    if ty == Type::Ptr { ty } else { ty.as_int() }
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn node(&self, value: Value) -> Node {
        self.analysis.flow.instances.node(self.instance, value)
    }

    pub(super) fn form(&self, value: Value) -> Form {
        self.analysis.form(self.node(value))
    }

    pub(super) fn is_active(&self, value: Value) -> bool {
        self.analysis.activity.is_active(self.node(value))
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.out.function.ty(value)
    }

    pub(super) fn needs_flag(&self, value: Value) -> bool {
        let may_lack = self.analysis.activity.may_lack_shadow(&self.analysis.flow.facts[self.node(value)]);
        self.ty(value) == Type::Ptr && (may_lack || self.is_active(value))
    }

    pub(super) fn new_tangent(&mut self, ty: Type) -> Tangent {
        self.out.new_tangent(self.block, ty)
    }

    /// Gives the value the tangents that its form calls for, if any.
    pub(super) fn define_tangents(&mut self, value: Value) -> Tangents {
        if let Form::Tangents(float, count) = self.form(value) {
            self.tangents[value] = (0..count).map(|_| self.new_tangent(float)).collect();
        }
        self.tangents[value].clone()
    }

    pub(super) fn sum(&mut self, ty: Type, terms: SmallVec<[(Tangent, Slope); 2]>) -> Tangent {
        self.out.sum(self.block, ty, terms)
    }

    /// Empty for a constant. A float that is kept as a handle is looked up, and `user` is blamed if that fails.
    pub(super) fn tangents_of(&mut self, value: Value, user: Option<Inst>) -> Tangents {
        match self.shadows[value] {
            Some(shadow) if self.ty(value).is_float() && self.is_active(value) => {
                smallvec![self.read_handle(value, shadow.value, user)]
            }
            _ => self.tangents[value].clone(),
        }
    }

    /// The shadow bytes of a value on their way to `destination`: null where a pointer has no shadow.
    pub(super) fn shadow_for(&mut self, value: Value, destination_is_active: bool) -> Value {
        let ty = self.ty(value);
        match (self.shadows[value], &self.tangents[value][..]) {
            (Some(Shadow { flag: Some(_), .. }), _) if !self.is_active(value) => self.shadow_or_null(value),
            (Some(shadow), _) => shadow.value,
            (None, &[tangent]) if ty.is_float() && destination_is_active => self.handle_of(value, tangent),
            _ => self.out.function.zero(shadow_type(ty)),
        }
    }

    /// The shadow of a value that is used as an address.
    pub(super) fn shadow_or_null(&mut self, value: Value) -> Value {
        match self.shadows[value] {
            Some(Shadow { value, flag: Some(flag) }) => self.b().value_or_zero(flag, value),
            _ => self.shadow_for(value, false),
        }
    }

    pub(super) fn set_shadow(&mut self, value: Value, shadow: Value) {
        // Poison is negative, as a handle may be, and no address is.
        let zero = self.out.function.zero(self.ty(shadow));
        let flag = self.needs_flag(value).then(|| self.b().compare(Comparison::SGt, shadow, zero));
        self.shadows[value] = Some(Shadow { value: shadow, flag });
    }

    /// A pointer's shadow and flag, for a pointer that keeps the two apart.
    pub(super) fn shadow_and_flag(&mut self, pointer: Value) -> [Value; 2] {
        match self.shadows[pointer] {
            Some(Shadow { value, flag }) => [value, flag.unwrap_or_else(|| self.b().int(Type::BOOL, 1))],
            None => [self.out.function.zero(Type::Ptr), self.out.function.zero(Type::BOOL)],
        }
    }

    pub(super) fn declare_function_params(&mut self) {
        for &param in self.analysis.flow.instances.function(self.instance).params() {
            let tangents = self.define_tangents(param);
            self.out.params.extend(tangents);
            if self.form(param) == Form::Shadow {
                let shadow = self.out.function.add_param(self.block, shadow_type(self.ty(param)));
                self.set_shadow(param, shadow);
            }
        }
        self.declare_probes(self.block);
    }

    pub(super) fn declare_block_params(&mut self, block: Block) {
        let is_header = self.cfg.loop_with_header(block).is_some();
        self.block = if is_header { self.cfg.preds[block][0] } else { block };
        for &param in &self.analysis.flow.instances.function(self.instance).blocks[block].params {
            self.define_tangents(param).into_iter().for_each(|tangent| self.out.params_of[tangent] = Some(param));
            if self.form(param) == Form::Shadow {
                let value = self.out.function.add_param(block, shadow_type(self.ty(param)));
                let flag = self.needs_flag(param).then(|| self.out.function.add_param(block, Type::BOOL));
                self.shadows[param] = Some(Shadow { value, flag });
            }
        }
        self.declare_probes(block);
    }

    /// Passes shadows and tangents along the block's edges, or returns them.
    pub(super) fn leave_block(&mut self) {
        let original = self.analysis.flow.instances.function(self.instance);
        let exit = &original.blocks[self.block].exit;
        if exit.kind == ExitKind::Return {
            for &value in &exit.args {
                self.out.results.extend(self.tangents[value].clone());
                if self.form(value) == Form::Shadow {
                    let shadow = self.shadow_for(value, false);
                    self.out.function.blocks[self.block].exit.args.push(shadow);
                    self.out.function.results.push(shadow_type(self.ty(value)));
                }
            }
        }
        let mut moves: Vec<(Tangent, Option<Tangent>)> = Vec::new();
        let mut edges: Vec<(usize, &Edge)> =
            exit.edges.iter().enumerate().filter(|(_, edge)| !self.cfg.is_dead_end(edge.to)).collect();
        edges.sort_by_key(|(_, edge)| self.cfg.loop_before(edge.to).is_some());
        for (number, edge) in edges {
            let mut after_loop = Vec::new();
            for (&arg, &param) in edge.args.iter().zip(&original.blocks[edge.to].params) {
                let extra: SmallVec<[Value; 2]> = match self.shadows[param] {
                    Some(Shadow { flag: Some(_), .. }) if self.is_active(param) => {
                        smallvec![self.shadow_for(arg, true), self.shadow_and_flag(arg)[1]]
                    }
                    Some(Shadow { flag: Some(_), .. }) => self.shadow_and_flag(arg).into(),
                    Some(_) => smallvec![self.shadow_for(arg, self.is_active(param))],
                    None => smallvec![],
                };
                self.out.function.blocks[self.block].exit.edges[number].args.extend(extra);
                // A merged latch is passed nothing for the targets that this path does not take.
                let is_unused = original.is_undefined(arg) && exit.edges.len() == 1;
                let outs = if is_unused { Tangents::new() } else { self.tangents[param].clone() };
                let inputs = if outs.is_empty() { Tangents::new() } else { self.tangents_of(arg, None) };
                let is_past_loop = self.shadows[arg].is_none()
                    && self.cfg.loop_before(edge.to).is_some_and(|of| self.cfg.is_invariant(original, arg, of));
                for (index, out) in outs.into_iter().enumerate() {
                    // A sum leaves its loop in the tangent that carries it, so that its adjoint is the same each
                    // iteration.
                    let input = inputs.get(index).copied();
                    match moves.iter().find(|carried| {
                        input.is_some() && carried.1 == input && self.cfg.loop_before(edge.to).is_some()
                    }) {
                        Some(&(carried, _)) => after_loop.push((out, Some(carried))),
                        None if is_past_loop => after_loop.push((out, input)),
                        None => moves.push((out, input)),
                    }
                }
            }
            if !after_loop.is_empty() {
                self.out.emit(edge.to, Linear::Moves(after_loop));
            }
        }
        if !moves.is_empty() {
            self.emit(Linear::Moves(moves));
        }
    }
}
