//! Instructions on vectors.

use super::body::Body;
use super::products;
use crate::llvm::{Emitter, Value};
use crate::spelling::operations::{Operation, Spelling};
use crate::spelling::scalars::{llvm_type, reinterpret};
use zymase_core::ir::{FastMath, InstData, Math, Op, Type};

pub fn first_lane<'ctx>(e: &Emitter<'ctx>, mask: Value<'ctx>, vector: Value<'ctx>, ty: Type) -> Value<'ctx> {
    let bits = reinterpret(e, mask, llvm_type(e, ty.as_int()));
    let name = format!("llvm.cttz.{}", bits.ty().suffix());
    e.extract_lane_at(vector, e.call_named(&name, &[bits, e.int(1, 1)], bits.ty(), None))
}

pub fn sum<'ctx>(e: &Emitter<'ctx>, vector: Value<'ctx>, float: Type) -> Value<'ctx> {
    let (name, float) = (format!("llvm.vector.reduce.fadd.{}", vector.ty().suffix()), llvm_type(e, float));
    let sum = e.call_named(&name, &[e.float(float, -0.0), vector], float, None);
    e.set_fast_math(sum, FastMath::ADJOINT.0);
    sum
}

impl<'ctx> Body<'_, '_, 'ctx> {
    pub(super) fn vector_instruction(&self, data: &InstData, args: &[Value<'ctx>], ty: Type) -> Value<'ctx> {
        let (e, types) = (&self.lowerer.e, self.types(&data.args));
        let build = |lane: &dyn Fn(u32) -> Value<'ctx>| {
            let lanes = 0..ty.lane_count().into();
            lanes.fold(e.undefined(llvm_type(e, ty)), |vector, at| e.insert_lane(vector, at, lane(at)))
        };
        match data.op {
            Op::Vector => build(&|at| args[at as usize]),
            Op::Math(math @ (Math::Scale | Math::ScaleDown | Math::ScaleEither), _) if types[1] != ty => {
                products::scale(e, self.function, math, args[0], args[1])
            }
            Op::Math(math @ (Math::Scale | Math::ScaleDown), _) => products::scale_lanes(e, math, args[0], args[1]),
            Op::Math(math, _) if self.calls_library(data) || takes_no_vectors(math) => build(&|at| {
                let lane = |(&arg, &its): (&Value<'ctx>, &Type)| if its == ty { e.extract_lane(arg, at) } else { arg };
                self.plain_instruction(data, &Vec::from_iter(args.iter().zip(&types).map(lane)), ty.lane(), None)
            }),
            _ => self.plain_instruction(data, args, ty, None),
        }
    }
}

fn takes_no_vectors(math: Math) -> bool {
    Operation::of(math).spelling == Spelling::Libm || matches!(math, Math::BesselJ | Math::BesselY | Math::Ldexp)
}
