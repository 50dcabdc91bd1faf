//! What transposition tells `finish/columns.rs` about the tape of a loop.

use super::{Block, Def, Function, Inst, Value};

/// A counted loop each of whose iterations saves one record, and nothing else.
#[derive(Clone)]
pub struct Rows {
    pub reserve: Inst,
    pub push: Inst,
    pub pop: Inst,
    /// The number of iterations, as the forward sweep and the reverse sweep have it.
    pub counts: [Value; 2],
    /// It jumps to the reverse loop.
    pub before_reverse: Block,
    /// The one that is being reversed.
    pub iteration: Value,
    /// Whether the iterations can be reversed in any order.
    pub is_order_free: bool,
}

impl Function {
    /// Turns a reverse loop's `iteration`, which is `left - 1`, into `count - left`. Memory is read faster upwards.
    pub fn count_upwards(&mut self, iteration: Value, count: Value) {
        let Def::Result(subtraction) = self.values[iteration].def else { unreachable!("it is a difference") };
        let args = &mut self.insts[subtraction].args;
        *args = [count, args[0]][..].into();
    }
}
