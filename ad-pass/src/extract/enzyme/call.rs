//! What one call of an entry point asks for, and where its values come from.

use super::signature::Signature;
use crate::llvm::Value;

/// Where one of the values for the derivative comes from.
#[derive(Clone, Copy)]
pub enum Source<'ctx> {
    Operand(Value<'ctx>),
    /// This many bytes into a struct that is passed in memory.
    Field(Value<'ctx>, i64),
    /// A pointer, plus a stride times a number.
    Strided(Value<'ctx>, Value<'ctx>, usize),
}

#[derive(Clone)]
pub struct Argument<'ctx> {
    pub value: Source<'ctx>,
    /// One for each direction, if it is duplicated.
    pub shadows: Vec<Source<'ctx>>,
}

pub struct Call<'ctx> {
    pub signature: Signature<'ctx>,
    pub arguments: Vec<Argument<'ctx>>,
    /// In split mode: the tape, or the caller's memory for it.
    pub tape: Option<Value<'ctx>>,
    /// For the second half of split mode, one for each direction. Without them, each is 1.
    pub seeds: Vec<Value<'ctx>>,
}

impl<'ctx> Call<'ctx> {
    /// The operands that are needed at run time.
    pub fn values(&self) -> Vec<Value<'ctx>> {
        let needed = self.arguments.iter().zip(&self.signature.parameters).filter(|it| it.1.fixed.is_none());
        let sources = needed.flat_map(|(argument, _)| [&argument.value].into_iter().chain(&argument.shadows));
        let values = sources.flat_map(|&source| match source {
            Source::Operand(value) | Source::Field(value, _) => vec![value],
            Source::Strided(start, stride, _) => vec![start, stride],
        });
        values.chain(self.tape).chain(self.seeds.iter().copied()).collect()
    }
}
