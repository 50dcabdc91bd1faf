//! One function's control flow.

use super::catches::{blocks_that_rethrow, is_raise, pads_that_catch, successors};
use super::{Lifter, leaves};
use crate::libraries::kind_of;
use crate::llvm::{self, BasicBlock, Ty};
use crate::spelling::shields::is_meant;
use cranelift_entity::SecondaryMap;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};
use zymase_core::implied;
use zymase_core::ir::cfg::reverse_postorder;
use zymase_core::ir::normalize::normalize;
use zymase_core::ir::*;

pub struct FunctionLifter<'l, 'm, 'ctx> {
    pub(super) lifter: &'l mut Lifter<'m, 'ctx>,
    pub function: Function,
    pub block: Block,
    pub values: FxHashMap<llvm::Value<'ctx>, Values>,
    blocks: FxHashMap<BasicBlock<'ctx>, Block>,
    last: Block,
}

pub(super) fn lift_function<'ctx>(lifter: &mut Lifter<'_, 'ctx>, source: llvm::Value<'ctx>) -> Function {
    let mut function = Function::new(source.name(), Some(lifter.origin(source)));
    function.kind = kind_of(&function.name);
    function.is_inactive = lifter.inactive.contains(&source);
    let (entry, last) = (function.entry, function.new_block());
    let mut this = FunctionLifter {
        lifter,
        function,
        block: entry,
        values: FxHashMap::default(),
        blocks: FxHashMap::default(),
        last,
    };
    this.lift_signature(source);

    let rethrows = blocks_that_rethrow(source);
    let catches = pads_that_catch(source, &rethrows);
    this.lift_from(source.entry_block(), entry, &catches, &rethrows);
    // What follows a panic that is sure to be thrown again gets a copy of its own, which is a dead end.
    let starts: Vec<_> = rethrows.iter().filter_map(|&start| Some((start, *this.blocks.get(&start)?))).collect();
    for (start, block) in starts {
        let values = this.values.clone();
        (this.blocks, this.last) = (FxHashMap::default(), this.function.new_block());
        this.add_params(this.last, source.function_type().result());
        this.lift_from(start, block, &catches, &[]);
        this.values = values;
    }
    implied::spell_out(&mut this.function, |origin| is_meant(this.lifter.origins.0[origin]));
    normalize(&mut this.function);
    this.function
}

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    /// Lifts the blocks that `start` leads to, but only declares those of `ends`.
    fn lift_from(
        &mut self,
        start: BasicBlock<'ctx>,
        entry: Block,
        catches: &FxHashSet<BasicBlock<'ctx>>,
        ends: &[BasicBlock<'ctx>],
    ) {
        let mut sources = SecondaryMap::<Block, Option<BasicBlock<'ctx>>>::new();
        self.blocks.insert(start, entry);
        sources[entry] = Some(start);
        let order = reverse_postorder(entry, |block| {
            let source = sources[block].filter(|source| !catches.contains(source));
            let successors = source.map_or_else(Vec::new, successors);
            let lift_block = |successor| {
                let block = self.declare_block(successor);
                sources[block] = Some(successor).filter(|successor| !ends.contains(successor));
                block
            };
            successors.into_iter().map(lift_block).collect()
        });
        for (block, source) in order.into_iter().filter_map(|block| Some((block, sources[block]?))) {
            self.block = block;
            for instruction in source.instructions().filter(|instruction| instruction.opcode() != Some(LLVMPHI)) {
                self.lift_instruction(instruction);
                if catches.contains(&source) {
                    self.lift_catch(instruction);
                    break;
                }
                if is_raise(instruction) {
                    break;
                }
            }
        }
    }

    pub fn b(&mut self) -> Builder<'_> {
        self.function.at(self.block)
    }

    pub fn types(&self, ty: Ty<'ctx>) -> Vec<Type> {
        leaves(self.lifter.layout, ty).into_iter().map(|leaf| leaf.0).collect()
    }

    pub fn scalars(&mut self, value: llvm::Value<'ctx>) -> Values {
        if let Some(known) = self.values.get(&value) {
            return known.clone();
        }
        let mut scalars = Values::new();
        assert!(value.is_constant(), "a value is used before it is defined");
        self.lifter.constant(&mut self.function, value, &mut scalars);
        self.values.insert(value, scalars.clone());
        scalars
    }

    pub fn scalar(&mut self, value: llvm::Value<'ctx>) -> Value {
        self.scalars(value)[0]
    }

    fn add_params(&mut self, block: Block, ty: Ty<'ctx>) -> Values {
        self.types(ty).into_iter().map(|ty| self.function.add_param(block, ty)).collect()
    }

    fn lift_signature(&mut self, source: llvm::Value<'ctx>) {
        let (result, _) = source.function_type().signature().expect("variadic functions are not lifted");
        self.function.results = self.types(result);
        let returned = self.add_params(self.last, result);
        self.function.blocks[self.last].exit = Exit::ret(&returned);
        for (index, param) in source.params().into_iter().enumerate() {
            let mut scalars = self.add_params(self.block, param.ty());
            if let Some(copied) = source.type_attribute(index + 1, "byval") {
                let (size, access) = (self.lifter.layout.size(copied), Access::primal(1));
                let mut b = self.b();
                let args = [b.value(Op::Stack { size, align: 64 }, &[], Type::Ptr), scalars[0], b.size(size)];
                b.effect(Op::Copy { access, disjoint: true }, &args);
                scalars[0] = args[0];
            }
            self.values.insert(param, scalars);
        }
    }

    fn declare_block(&mut self, source: BasicBlock<'ctx>) -> Block {
        if let Some(&known) = self.blocks.get(&source) {
            return known;
        }
        let block = self.function.new_block();
        self.blocks.insert(source, block);
        for phi in phis(source) {
            let params = self.add_params(block, phi.ty());
            self.values.insert(phi, params);
        }
        block
    }

    pub fn edge(&mut self, from: llvm::Value<'ctx>, to: BasicBlock<'ctx>) -> Edge {
        let args = phis(to).filter_map(|phi| phi.incoming(from.block())).flat_map(|arg| self.scalars(arg)).collect();
        Edge { to: self.blocks[&to], args }
    }

    pub fn lift_exit(&mut self, instruction: llvm::Value<'ctx>) {
        let first = instruction.operands().next();
        let operand = |this: &mut Self| first.map_or_else(Values::new, |operand| this.scalars(operand));
        let edges = |this: &mut Self| {
            instruction.successors().into_iter().map(|to| this.edge(instruction, to)).collect::<Vec<_>>()
        };
        self.function.blocks[self.block].exit = match instruction.opcode() {
            Some(LLVMRet) => Exit::jump(self.last, operand(self).to_vec()),
            Some(LLVMResume) => Exit { kind: ExitKind::Resume, args: operand(self), edges: Vec::new() },
            Some(LLVMInvoke) => Exit {
                kind: ExitKind::Jump,
                args: Values::new(),
                edges: vec![self.edge(instruction, instruction.successors()[0])],
            },
            Some(LLVMBr) if instruction.operands().count() == 1 => {
                Exit { kind: ExitKind::Jump, args: Values::new(), edges: edges(self) }
            }
            Some(LLVMBr) => Exit { kind: ExitKind::Branch, args: operand(self), edges: edges(self) },
            Some(LLVMSwitch) => {
                let cases = instruction
                    .cases()
                    .into_iter()
                    .map(|case| case.as_bits().expect("a case has at most 128 bits"))
                    .collect();
                let mut edges = edges(self);
                edges.rotate_left(1);
                Exit { kind: ExitKind::Switch(cases), args: operand(self), edges }
            }
            Some(LLVMUnreachable) => Exit::default(),
            _ => unreachable!("the function was found readable"),
        };
    }
}

fn phis(block: BasicBlock<'_>) -> impl Iterator<Item = llvm::Value<'_>> {
    block.instructions().take_while(|instruction| instruction.opcode() == Some(LLVMPHI))
}
