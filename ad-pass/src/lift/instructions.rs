//! Every instruction but calls and terminators.

use super::blocks::FunctionLifter;
use super::catches::is_raise;
use super::leaves;
use crate::llvm::{self, Shape, UNKNOWN_OPCODE};
use crate::spelling::scalars::{COMPARISONS, FLOAT_OPCODES, INT_OPCODES};
use crate::spelling::{IN_BOUNDS, NO_UNSIGNED_WRAP, value_operands};
use llvm_sys::LLVMOpcode::{self, *};
use smallvec::smallvec;
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    pub fn lift_instruction(&mut self, instruction: llvm::Value<'ctx>) {
        let opcode = instruction.opcode().expect("it is an instruction");
        let results = match opcode {
            LLVMRet | LLVMBr | LLVMSwitch | LLVMResume | LLVMUnreachable => return self.lift_exit(instruction),
            UNKNOWN_OPCODE => self.keep(instruction, Op::opaque(Summary::behind(Barrier::Opcode))),
            LLVMCall | LLVMInvoke => self.lift_call(instruction),
            LLVMLoad | LLVMStore => self.lift_access(instruction),
            LLVMExtractValue | LLVMInsertValue => self.lift_member(instruction),
            LLVMAtomicRMW | LLVMAtomicCmpXchg => self.keep(instruction, Op::Foreign(Effect::Exchange)),
            LLVMLandingPad | LLVMFence => self.keep(instruction, Op::opaque(Summary::HARMLESS)),
            LLVMVAArg => self.keep(instruction, Op::opaque(Summary::behind(Barrier::NoBody))),
            LLVMAlloca => self.lift_alloca(instruction),
            _ => self.lift_pure(instruction, opcode).unwrap_or_else(|| {
                let is_discrete = matches!(opcode, LLVMICmp | LLVMFCmp | LLVMFPToSI | LLVMFPToUI);
                self.keep(instruction, Op::Foreign(if is_discrete { Effect::Discrete } else { Effect::Arithmetic }))
            }),
        };
        self.values.insert(instruction, results);
        if opcode == LLVMInvoke && !is_raise(instruction) {
            self.lift_exit(instruction);
        }
    }

    /// An operation on these operands that remembers where it came from.
    pub fn emit(&mut self, instruction: llvm::Value<'ctx>, op: Op, args: &[Value], results: &[Type]) -> Values {
        let inst = self.b().inst(op, args, results);
        let origin = self.lifter.origin(instruction);
        self.function.insts[inst].origin = Some(origin);
        self.lifter.note_hint(origin, instruction, op);
        if instruction.opcode() == Some(LLVMInvoke) && !matches!(op, Op::Math(..) | Op::Marker(_) | Op::Catch) {
            self.function.insts[inst].unwind = Some(Box::new(self.edge(instruction, instruction.successors()[1])));
        }
        self.function.insts[inst].results.clone()
    }

    pub fn operands(&mut self, instruction: llvm::Value<'ctx>) -> Values {
        value_operands(instruction).into_iter().flat_map(|(_, operand)| self.scalars(operand)).collect()
    }

    /// An operation with the instruction's own operands and results.
    pub fn keep(&mut self, instruction: llvm::Value<'ctx>, op: Op) -> Values {
        let args = self.operands(instruction);
        self.emit(instruction, op, &args, &self.types(instruction.ty()))
    }

    fn lift_alloca(&mut self, instruction: llvm::Value<'ctx>) -> Values {
        let unit = self.lifter.layout.size(instruction.allocated_type());
        match instruction.operand(0).as_int().filter(|_| self.block == self.function.entry) {
            Some(count) => self.emit(
                instruction,
                Op::Stack { size: unit * count, align: instruction.alignment() },
                &[],
                &[Type::Ptr],
            ),
            None => self.keep(
                instruction,
                Op::Foreign(Effect::Allocate { size: 0, count: None, unit: unit as u32, align: None, on_stack: true }),
            ),
        }
    }

    fn lift_access(&mut self, instruction: llvm::Value<'ctx>) -> Values {
        let is_load = instruction.opcode() == Some(LLVMLoad);
        let (pointer, moved) = if is_load {
            (instruction.operand(0), instruction)
        } else {
            (instruction.operand(1), instruction.operand(0))
        };
        let (start, stored) = (self.scalar(pointer), if is_load { Values::new() } else { self.scalars(moved) });
        let mut results = Values::new();
        for (index, (ty, offset)) in leaves(self.lifter.layout, moved.ty()).into_iter().enumerate() {
            let align = instruction.alignment().min(1 << offset.trailing_zeros().min(16));
            let access = Access { ordered: instruction.is_ordered(), ..Access::primal(align) };
            let address = self.b().offset_by(start, offset);
            results.extend(match stored.get(index) {
                Some(&value) => self.emit(instruction, Op::Store(access), &[address, value], &[]),
                None => self.emit(instruction, Op::Load(access), &[address], &[ty]),
            });
        }
        results
    }

    fn lift_member(&mut self, instruction: llvm::Value<'ctx>) -> Values {
        let extracts = instruction.opcode() == Some(LLVMExtractValue);
        let (mut ty, mut first) = (instruction.operand(0).ty(), 0);
        for index in instruction.indices() {
            let members = ty.members().expect("it is an aggregate");
            first += members[..index as usize].iter().map(|&member| self.types(member).len()).sum::<usize>();
            ty = members[index as usize];
        }
        let (mut whole, range) = (self.scalars(instruction.operand(0)), first..first + self.types(ty).len());
        if extracts {
            return whole[range].into();
        }
        whole[range].copy_from_slice(&self.scalars(instruction.operand(1)));
        whole
    }

    /// `None` if the form has no such operation, or not for these types.
    fn lift_pure(&mut self, instruction: llvm::Value<'ctx>, opcode: LLVMOpcode) -> Option<Values> {
        let is_plain = |value: llvm::Value<'ctx>| !matches!(value.ty().shape(), Shape::Vector(_) | Shape::Other);
        let is_scalar = is_plain(instruction) && instruction.operands().all(is_plain);
        let op = match opcode {
            LLVMSelect if is_plain(instruction.operand(0)) => {
                let [condition, if_true, if_false] = [0, 1, 2].map(|index| self.scalars(instruction.operand(index)));
                let pairs = if_true.into_iter().zip(if_false);
                return Some(
                    pairs
                        .map(|(a, b)| {
                            self.emit(instruction, Op::Select, &[condition[0], a, b], &[self.function.ty(a)])[0]
                        })
                        .collect(),
                );
            }
            LLVMFreeze => {
                let scalars = self.scalars(instruction.operand(0)).into_iter();
                return Some(
                    scalars
                        .map(|value| {
                            self.emit(instruction, Op::Cast(Cast::Freeze), &[value], &[self.function.ty(value)])[0]
                        })
                        .collect(),
                );
            }
            LLVMExtractElement | LLVMInsertElement => return self.lift_lane(instruction),
            LLVMBitCast => Op::Cast(Cast::Reinterpret),
            LLVMPtrToInt | LLVMIntToPtr
                if self.lifter.layout.bits(instruction.ty())
                    == self.lifter.layout.bits(instruction.operand(0).ty()) =>
            {
                Op::Cast(Cast::Reinterpret)
            }
            LLVMAnd | LLVMOr | LLVMXor if !is_scalar => {
                Op::Int(INT_OPCODES.iter().find(|row| row.1 == opcode)?.0, Wrap::default())
            }
            _ if !is_scalar => return None,
            LLVMGetElementPtr => return self.lift_address(instruction),
            LLVMICmp => Op::CompareInts(COMPARISONS.iter().find(|row| row.1 == instruction.int_predicate())?.0),
            LLVMFCmp => Op::CompareFloats(FloatComparison(instruction.float_predicate())),
            LLVMTrunc => Op::Cast(Cast::Truncate),
            LLVMZExt => Op::Cast(Cast::ZeroExtend),
            LLVMSExt => Op::Cast(Cast::SignExtend),
            LLVMFPTrunc | LLVMFPExt => Op::Cast(Cast::ResizeFloat),
            LLVMSIToFP | LLVMUIToFP => Op::Cast(Cast::IntToFloat { signed: opcode == LLVMSIToFP }),
            LLVMFNeg => Op::Math(Math::Neg, FastMath(instruction.fast_math())),
            _ => match INT_OPCODES.iter().find(|row| row.1 == opcode) {
                Some(&(op, _)) => Op::Int(op, wrap_flags(instruction, op)),
                None => {
                    Op::Math(FLOAT_OPCODES.iter().find(|row| row.1 == opcode)?.0, FastMath(instruction.fast_math()))
                }
            },
        };
        Some(self.keep(instruction, op))
    }

    fn lift_address(&mut self, instruction: llvm::Value<'ctx>) -> Option<Values> {
        let flags = instruction.address_flags();
        let wrap = Wrap { no_signed: flags & IN_BOUNDS != 0, no_unsigned: flags & NO_UNSIGNED_WRAP != 0, exact: false };
        let mut address = self.scalar(instruction.operand(0));
        for (index, scale) in self.lifter.address_steps(instruction)? {
            let (index, scale) = match index.map(|index| (index.as_int(), index)) {
                Some((None, variable)) => (self.scalar(variable), scale),
                Some((Some(count), _)) => (self.b().size(count.wrapping_mul(scale)), 1),
                None => (self.b().size(scale), 1),
            };
            if self.function.as_bits(index) != Some(0) && scale != 0 {
                let mut b = self.b();
                let index =
                    b.cast(if b.ty(index).bits() < 64 { Cast::SignExtend } else { Cast::Truncate }, index, Type::I64);
                address = self.emit(instruction, Op::Offset { scale, wrap }, &[address, index], &[Type::Ptr])[0];
            }
        }
        Some(smallvec![address])
    }

    /// A vector is a wide integer, so a lane is some of its bytes.
    fn lift_lane(&mut self, instruction: llvm::Value<'ctx>) -> Option<Values> {
        let extracts = instruction.opcode() == Some(LLVMExtractElement);
        let (lane, index) = if extracts {
            (instruction, instruction.operand(1))
        } else {
            (instruction.operand(1), instruction.operand(2))
        };
        let (ty, vector) = (self.types(lane.ty())[0], self.scalar(instruction.operand(0)));
        let whole = self.function.ty(vector);
        let offset = index
            .as_int()
            .map(|index| index * ty.bytes())
            .filter(|offset| ty.bits() % 8 == 0 && (0..whole.bytes()).contains(offset))?;
        let reinterpret = Op::Cast(Cast::Reinterpret);
        if extracts {
            let bytes = self.emit(instruction, Op::Extract(offset as u32), &[vector], &[ty.as_int()]);
            return Some(self.emit(instruction, reinterpret, &bytes, &[ty]));
        }
        let lane = self.scalars(lane);
        let bytes = self.emit(instruction, reinterpret, &lane, &[ty.as_int()]);
        Some(self.emit(instruction, Op::Insert(offset as u32), &[vector, bytes[0]], &[whole]))
    }
}

fn wrap_flags(instruction: llvm::Value<'_>, op: IntOp) -> Wrap {
    match op {
        IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl => instruction.wrap_flags(),
        IntOp::UDiv | IntOp::SDiv | IntOp::LShr | IntOp::AShr => {
            Wrap { exact: instruction.is_exact(), ..Wrap::default() }
        }
        IntOp::Or => Wrap { exact: instruction.is_disjoint(), ..Wrap::default() },
        _ => Wrap::default(),
    }
}
