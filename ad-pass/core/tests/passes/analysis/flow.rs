//! What varies and what points where: by calling context, by field and stride, and by order.

use crate::harness::*;

#[test]
fn what_varies_follows_values_memory_and_pointers() {
    let loss = Loss::new(
        "
        cell = stack()
        holder = stack():**f64
        holder[0] = cell
        cell[0] = x[0] * x[1]
        through_memory = holder[0][0]
        stepped = floor(x[2])
        chosen = select(x[3] > 0.0, 2.0, 3.0)
        return through_memory * stepped * chosen",
    )
    .check();
    assert_eq!(["through_memory", "stepped", "chosen"].map(|it| loss.varies(it)), [[true], [false], [false]]);
}

#[test]
fn each_call_site_has_its_own_context() {
    let loss = Loss::new(
        "
        def @first(a: *f64) -> f64 {
            entry = a[0]
            return entry
        }
        constants = stack()
        constants[0] = 5.0
        return @first(x) * @first(constants) * @first(x + 1)",
    )
    .check();
    assert_eq!(loss.kept("entry"), [Tangent, Constant, Tangent]);
}

#[test]
fn each_context_allocates_its_own_object() {
    let loss = Loss::new(
        "
        def @boxed(v: f64) -> *f64 {
            block = allocate(8, 8)
            block[0] = v
            return block
        }
        varying = @boxed(x[0]):*f64
        constant = @boxed(2.0):*f64
        return varying[0] * constant[0]",
    )
    .check();
    assert_eq!(loss.kept("block"), [Direct, Constant]);
}

#[test]
fn a_recursion_shares_one_context() {
    let loss = Loss::new(
        "
        def @trade(a: f64, b: f64, depth: i64) -> f64 {
            square = a * a
            if depth == 0 { return square }
            return square + @trade(b, a, depth - 1)
        }
        return @trade(2.0, x[0], 3)",
    )
    .check();
    assert_eq!(loss.kept("square"), [Tangent]);
}

#[test]
fn the_fields_of_an_array_of_structs_stay_apart() {
    let read_at = |index: &str| {
        let text = format!(
            "
            pairs = allocate(16 * count, 8)
            for i in 0..count {{
                pairs[2 * i] = x[i]
                pairs[2 * i + 1] = 1.5
            }}
            sum = 0.0
            for i in 0..count {{
                field = pairs[{index}]
                sum += field * x[i]
            }}
            return sum"
        );
        Loss::new(&text).check().kept("field")
    };
    assert_eq!(read_at("2 * i + 1"), [Constant]);
    assert_eq!(read_at("2 * i"), [Tangent]);
    assert_eq!(read_at("i + 1"), [Tangent]);
}

#[test]
fn an_index_is_bounded_by_its_range_and_by_the_tests_above_it() {
    let read_at = |index: &str, limit: i32| {
        let text = format!(
            "
            table = stack[size=64]()
            for i in 0..8 {{ table[i] = 0.5 }}
            table[4] = x[0]
            sum = x[1]
            for i in 0..count {{
                if ult(i, {limit}):i1 {{
                    entry = table[{index}]
                    sum += entry
                }}
            }}
            return sum"
        );
        Loss::new(&text).only(&[Way::REVERSE, Way::FORWARD]).check().kept("entry")
    };
    assert_eq!([read_at("i", 4), read_at("i", 5)], [[Constant], [Tangent]]);
    assert_eq!([read_at("i % 4", 9), read_at("i % 5", 9)], [[Constant], [Tangent]]);
    assert_eq!([read_at("and(i, 3)", 9), read_at("and(i, 6)", 9)], [[Constant], [Tangent]]);
}

#[test]
fn a_narrow_index_reaches_every_cell_once_it_wraps() {
    let read_with = |step: i32| {
        let text = format!(
            "
            table = stack[size=2048]()
            fill(table, 0:i8, 2048)
            table[3] = x[0] * x[1]
            index = 0:i8
            sum = x[2]
            for i in 0..40 {{
                entry = table[index as i64]
                sum += entry
                index = add(index, {step}:i8)
            }}
            return sum"
        );
        Loss::new(&text).at(&[POINT]).check().kept("entry")
    };
    assert_eq!([read_with(7), read_with(6)], [[Tangent], [Constant]]);
}

#[test]
fn outside_loops_a_load_sees_only_earlier_stores() {
    let loss = Loss::new(
        "
        cell = stack()
        cell[0] = 2.0
        before = cell[0]
        cell[0] = x[0]
        after = cell[0]
        return before * after",
    )
    .check();
    assert_eq!([loss.kept("before"), loss.kept("after")], [[Constant], [Tangent]]);
}

#[test]
fn in_a_loop_a_load_sees_later_stores_too() {
    let loss = Loss::new(
        "
        cell = stack()
        cell[0] = 2.0
        sum = 0.0
        for i in 0..count {
            before = cell[0]
            sum += before * before
            cell[0] = x[i]
        }
        return sum",
    )
    .check();
    assert_eq!(loss.kept("before"), [Tangent]);
}

#[test]
fn a_pointer_survives_arithmetic_on_its_address() {
    let loss = Loss::new(
        "
        cells = stack[size=16]()
        cells[0] = 2.0 * x[0]
        cells[1] = 3.0 * x[1]
        first = reinterpret(cells):i64
        second = first + 8
        least = reinterpret(umin(second, first)):*f64
        greatest = reinterpret(umax(first, second)):*f64
        return least[0] + 10.0 * greatest[0]",
    )
    .check();
    assert_eq!(loss.kept("greatest"), [Direct]);
}

#[test]
fn a_pointer_that_is_kept_as_a_distance_finds_its_shadow_by_address() {
    let loss = Loss::new(
        "
        base = allocate(8, 8)
        target = allocate(8, 8)
        target[0] = x[0] * x[1]
        distance = reinterpret(target):i64 - reinterpret(base):i64
        rebuilt = offset(base, distance)
        return rebuilt[0]",
    )
    .check();
    assert_eq!(loss.kept("rebuilt"), [Handles]);
}
