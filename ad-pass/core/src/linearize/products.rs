//! The derivative of `c = alpha * a * b + beta * c`, as more calls of the same library.
//!
//! ```text
//! forward:  dc = alpha * da * b + beta * dc;  dc += alpha * a * db
//! reverse:  db += alpha * aᵀ * dc;  da += alpha * dc * bᵀ;  dc *= beta
//! ```
//!
//! Each call is told which factor is the tangent or the adjoint, so that its zeros win (`support/models/tangents.rs`).

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::analysis::memory::ANY_SIZE;
use crate::ir::mode::Direction;
use crate::ir::product::*;
use crate::ir::*;
use crate::linearize::linear::Linear;
use zymase_abi::models::tangents::{LEFT, RIGHT};

/// Where it starts, and the strides between its rows and between its columns.
type Matrix = [Value; 3];

fn transposed([start, row, column]: Matrix) -> Matrix {
    [start, column, row]
}

struct Product<'a> {
    site: Site<'a>,
    float: Type,
    call: Op,
    pack: Origin,
    /// Rows, terms and columns. There are no rows where `c` turns out to have no shadow.
    sizes: [Value; 3],
    dc: Matrix,
}

impl Product<'_> {
    fn matrix(&self, operand: usize) -> Matrix {
        [0, 1, 2].map(|part| self.site.data.args[operand + part])
    }
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn multiply(&mut self, site: Site<'_>, float: Type, function: Origin, pack: Origin) {
        let args = &site.data.args;
        let (dc, rows) = self.shadow_matrix(site, C, args[0]);
        let call = Op::CallStrided { function, float, strides: 2 };
        let product = Product { site, float, call, pack, sizes: [rows, args[1], args[2]], dc };
        // Both come first, since `axpy` may be given one vector twice.
        if self.shared.mode.is_forward() {
            self.multiply_tangents(&product);
        } else {
            self.multiply_adjoints(&product);
        }
        self.keep(site.inst);
    }

    /// An operand's shadow, and `size` or else zero if it has none on this path.
    fn shadow_matrix(&mut self, site: Site<'_>, operand: usize, size: Value) -> (Matrix, Value) {
        let args = &site.data.args[operand..];
        let [shadow, flag] = self.shadow_and_flag(args[0]);
        self.note_sharing(shadow, args[0]);
        ([shadow, args[1], args[2]], self.b().value_or_zero(flag, size))
    }

    fn is_active_factor(&self, product: &Product<'_>, operand: usize) -> bool {
        self.analysis.touch_array(product.site, operand, product.float).floats
    }

    /// The operands of a call whose factor on `side` is a shadow. The other keeps its side, and may be a shadow
    /// already.
    fn shadow_operands(
        &mut self,
        product: &Product<'_>,
        side: usize,
        sizes: [Value; 3],
        [a, b, c]: [Matrix; 3],
        beta: Value,
    ) -> Values {
        let args = &product.site.data.args;
        let tangents = self.b().with_constant(IntOp::Or, args[TANGENTS], side as i128);
        [&sizes[..], &[args[ALPHA]], &a, &b, &[beta], &c, &args[REST..TANGENTS], &[tangents]].concat().into()
    }

    fn multiply_tangents(&mut self, product: &Product<'_>) {
        let (site, [m, k, n], [a, b]) = (product.site, product.sizes, [A, B].map(|it| product.matrix(it)));
        let mut beta = Some(site.data.args[BETA]);
        for operand in [A, B] {
            if self.is_active_factor(product, operand) {
                let (shadow, terms) = self.shadow_matrix(site, operand, k);
                let (side, left, right) = if operand == A { (LEFT, shadow, b) } else { (RIGHT, a, shadow) };
                let beta = beta.take().unwrap_or_else(|| self.out.function.float(product.float, 1.0));
                let args = self.shadow_operands(product, side, [m, terms, n], [left, right, product.dc], beta);
                self.call_like(site, product.call, &args);
            }
        }
        if beta.is_some() {
            let scaling = self.scaling(product);
            self.call_like(site, product.call, &scaling);
        }
    }

    /// The operands of `dc *= beta`.
    fn scaling(&mut self, product: &Product<'_>) -> Values {
        let ([m, _, n], nothing) =
            (product.sizes, [Type::Ptr, Type::I64, Type::I64].map(|ty| self.out.function.zero(ty)));
        self.shadow_operands(
            product,
            LEFT,
            [m, nothing[1], n],
            [nothing, nothing, product.dc],
            product.site.data.args[BETA],
        )
    }

    /// The reverse sweep runs these from the last to the first.
    fn multiply_adjoints(&mut self, product: &Product<'_>) {
        let (site, [m, k, n], one) = (product.site, product.sizes, self.out.function.float(product.float, 1.0));
        if self.out.function.as_float(site.data.args[BETA]) != Some(1.0) {
            let args = self.scaling(product);
            self.emit(Linear::Range { op: product.call, args });
        }
        if self.is_active_factor(product, A) {
            let (da, k) = self.shadow_matrix(site, A, k);
            self.note_read(da[0], site.data.args[A], product.float, ANY_SIZE);
            let b = transposed(self.saved_factor(product, B, [k, n]));
            let args = self.shadow_operands(product, LEFT, [m, n, k], [product.dc, b, da], one);
            self.emit(Linear::Range { op: product.call, args });
        }
        if self.is_active_factor(product, B) {
            let (db, k) = self.shadow_matrix(site, B, k);
            self.note_read(db[0], site.data.args[B], product.float, ANY_SIZE);
            let a = transposed(self.saved_factor(product, A, [m, k]));
            let args = self.shadow_operands(product, RIGHT, [k, m, n], [a, product.dc, db], one);
            self.emit(Linear::Range { op: product.call, args });
        }
    }

    /// The factor itself if the reverse sweep will find it unchanged, and otherwise a copy in the same order.
    fn saved_factor(&mut self, product: &Product<'_>, operand: usize, [rows, columns]: [Value; 2]) -> Matrix {
        let [start, row, column] = product.matrix(operand);
        if self.shared.mode.direction != Direction::Split && self.analysis.is_stable(product.site, operand) {
            return [start, row, column];
        }
        self.saving(|this| {
            let mut b = this.b();
            let one = b.size(1);
            let is_by_columns = b.compare(Comparison::Eq, row, one);
            let mut ordered = |x, y| [b.select(is_by_columns, y, x), b.select(is_by_columns, x, y)];
            let ([lines, length], [line, step]) = (ordered(rows, columns), ordered(row, column));
            let [row, column] = ordered(length, one);
            let count = b.arithmetic(IntOp::Mul, rows, columns);
            let block = [b.with_constant(IntOp::Mul, count, product.float.bytes().into()), b.size(64)];
            let copy = b.support(Routine::Allocate, &block, Type::Ptr);
            b.effect(Op::CallRule(product.pack), &[copy, lines, length, start, line, step]);
            [copy, row, column]
        })
    }
}
