//! Floats of 16 bits, whose two shadow bytes are too few for a handle.
//!
//! Those bytes hold a *short handle*, which only tells apart the floats of one magnitude. So the float's own bits and
//! its short handle together find the whole handle, in a table among the keyed shadows. As for any handle, zero bytes
//! mean a constant, and no short handle has a zero byte.

use super::Linearizer;
use crate::ir::*;

/// No program has this address, so the keys from here on are free.
const TABLE: i128 = 1 << 60;
/// A byte of a short handle is neither zero nor poison.
const DIGITS: i128 = 254;
const SHORT_POISON: i128 = 0xffff;
const MAGNITUDE: i128 = 0x7fff;

impl Linearizer<'_, '_, '_> {
    /// The shadow of a 16-bit float with these `bits`, which varies as the float with the bits `wide` does.
    pub(super) fn shorten_handle(&mut self, bits: Value, wide: Value) -> Value {
        let (handle, zero) = (self.shadow_for(wide, true), self.out.function.zero(Type::I64));
        // The entry of the short handle zero counts those that are in use.
        let count = self.read_entry(bits, zero);

        let mut b = self.b();
        let (varies, most) = (b.is_nonzero(handle), b.int(Type::I64, DIGITS * DIGITS));
        let [high, low] = [IntOp::UDiv, IntOp::URem].map(|op| b.with_constant(op, count, DIGITS));
        let high = b.with_constant(IntOp::Shl, high, 8);
        let digits = b.arithmetic(IntOp::Or, high, low);
        let (next, poison) = (b.with_constant(IntOp::Add, digits, 0x0101), b.int(Type::I64, SHORT_POISON));
        let has_room = b.compare(Comparison::ULt, count, most);
        let is_taken = b.arithmetic(IntOp::And, varies, has_room);
        let (taken, short) = (b.value_or_zero(is_taken, next), b.select(has_room, next, poison));
        let (step, short) = (b.resize(is_taken, Type::I64), b.value_or_zero(varies, short));
        let count = b.arithmetic(IntOp::Add, count, step);

        self.write_entry(bits, taken, handle);
        self.write_entry(bits, zero, count);
        short
    }

    /// The handle that the 16-bit float with these `bits` was given, or poison if it has been tampered with.
    pub(super) fn lengthen_handle(&mut self, bits: Value) -> Value {
        let short = self.shadow_for(bits, true);
        let short = self.b().with_constant(IntOp::And, short, SHORT_POISON);
        let handle = self.read_entry(bits, short);
        let mut b = self.b();
        let (is_known, varies, poison) = (b.is_nonzero(handle), b.is_nonzero(short), b.size(-1));
        let handle = b.select(is_known, handle, poison);
        b.value_or_zero(varies, handle)
    }

    /// The sign is no part of the key, so that a negated float finds its handle, whose slot then notices the change.
    fn entry(&mut self, bits: Value, short: Value) -> Value {
        let mut b = self.b();
        let magnitude = b.with_constant(IntOp::And, bits, MAGNITUDE);
        let row = b.with_constant(IntOp::Shl, magnitude, 16);
        let index = b.arithmetic(IntOp::Or, row, short);
        let offset = b.with_constant(IntOp::Mul, index, Type::I64.bytes().into());
        let address = b.with_constant(IntOp::Add, offset, TABLE);
        let address = b.reinterpret(address, Type::Ptr);
        self.key(address)
    }

    fn read_entry(&mut self, bits: Value, short: Value) -> Value {
        let (entry, [buffer, size]) = (self.entry(bits, short), self.buffer_for(Type::I64));
        self.copy_keyed(buffer, entry, size);
        self.b().load_shadow(buffer, Type::I64, 8)
    }

    fn write_entry(&mut self, bits: Value, short: Value, content: Value) {
        let (entry, [buffer, size]) = (self.entry(bits, short), self.buffer_for(Type::I64));
        self.b().store_shadow(buffer, content, 8);
        self.copy_keyed(entry, buffer, size);
    }
}
