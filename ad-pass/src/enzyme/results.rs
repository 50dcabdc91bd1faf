//! Fits the primal and the gradients to the type that the caller declared.

use super::arguments::is_convertible;
use super::{Refusal, refuse};
use crate::llvm::Value;
use inkwell::builder::{Builder, BuilderError};
use inkwell::types::BasicTypeEnum::{self, ArrayType, FloatType, IntType, StructType, VectorType};
use inkwell::values::{AggregateValueEnum, BasicValue, BasicValueEnum};

#[derive(Clone, Copy)]
pub enum Destination<'ctx> {
    Nowhere,
    Returned(BasicTypeEnum<'ctx>),
    /// Through a pointer that comes before all other arguments.
    Memory(BasicTypeEnum<'ctx>),
}

impl<'ctx> Destination<'ctx> {
    pub fn of_call(call: Value<'ctx>) -> Self {
        let returned = call.as_basic().filter(|_| call.is_used()).map(|result| Self::Returned(result.get_type()));
        call.struct_return_type().map(Self::Memory).or(returned).unwrap_or(Self::Nowhere)
    }

    /// The declared type holds all the results, or just the first. With no results it is zero.
    pub fn check(self, results: &[BasicTypeEnum<'ctx>]) -> Result<(), Refusal> {
        let (Self::Returned(declared) | Self::Memory(declared)) = self else { return Ok(()) };
        let slots = scalars(declared);
        let count_fits = slots.len() == results.len() || slots.len() == 1 || results.is_empty();
        if count_fits && results.iter().zip(&slots).all(|(&result, &slot)| is_convertible(result, slot)) {
            return Ok(());
        }
        let list: Vec<_> = results.iter().map(|ty| ty.print_to_string().to_string()).collect();
        let cause = format!("the results ({}) do not fit the declared return type", list.join(", "));
        refuse(cause, "declare a struct of the primal, if it is asked for, and the gradient of each float argument")
    }
}

fn fields(ty: BasicTypeEnum<'_>) -> Option<Vec<BasicTypeEnum<'_>>> {
    match ty {
        StructType(record) => Some(record.get_field_types()),
        ArrayType(array) => Some(vec![array.get_element_type(); array.len() as usize]),
        VectorType(vector) => Some(vec![vector.get_element_type(); vector.get_size() as usize]),
        _ => None,
    }
}

/// C's calling convention regroups a struct's fields, as into `{ <2 x float>, float }`, but keeps their order.
fn scalars(ty: BasicTypeEnum<'_>) -> Vec<BasicTypeEnum<'_>> {
    fields(ty).map_or(vec![ty], |fields| fields.into_iter().flat_map(scalars).collect())
}

/// A value of type `ty` whose scalars are the next of `values`.
pub fn assemble<'ctx>(
    builder: &Builder<'ctx>,
    ty: BasicTypeEnum<'ctx>,
    values: &mut impl Iterator<Item = BasicValueEnum<'ctx>>,
) -> Result<BasicValueEnum<'ctx>, BuilderError> {
    let mut whole = ty.const_zero();
    let Some(fields) = fields(ty) else { return values.next().map_or(Ok(whole), |value| convert(builder, value, ty)) };
    for (index, field) in (0..).zip(fields) {
        let part = assemble(builder, field, values)?;
        let insert = |into: AggregateValueEnum<'ctx>| builder.build_insert_value(into, part, index, "");
        whole = match whole {
            BasicValueEnum::VectorValue(vector) => {
                let lane = vector.get_type().get_context().i32_type().const_int(index.into(), false);
                builder.build_insert_element(vector, part, lane, "")?.into()
            }
            BasicValueEnum::ArrayValue(array) => insert(array.into())?.as_basic_value_enum(),
            record => insert(record.into_struct_value().into())?.as_basic_value_enum(),
        };
    }
    Ok(whole)
}

pub fn convert<'ctx>(
    builder: &Builder<'ctx>,
    value: BasicValueEnum<'ctx>,
    to: BasicTypeEnum<'ctx>,
) -> Result<BasicValueEnum<'ctx>, BuilderError> {
    Ok(match to {
        FloatType(to) => builder.build_float_cast(value.into_float_value(), to, "")?.into(),
        IntType(to) => {
            let is_signed = value.into_int_value().get_type().get_bit_width() > 1;
            builder.build_int_cast_sign_flag(value.into_int_value(), to, is_signed, "")?.into()
        }
        _ => value,
    })
}
