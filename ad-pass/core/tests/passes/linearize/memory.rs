//! Stores, copies, fills and reallocation.

use crate::harness::*;

/// `cells` starts as the argument. The result weighs each cell differently, before and after the change, so that
/// adjoints which land in the wrong one are noticed.
fn changing(change: &str, float: Type) -> Loss {
    let width = float.bytes();
    let text = format!(
        "
        def @weigh(cells: *{float}, count: i64) -> f64 {{
            total = 0.5
            for i in 0..count {{ total += (cells[i] * cells[i] + cells[i]) as f64 * (i + 1) as f64 }}
            return total
        }}
        cells = allocate({width} * count, 8):*{float}
        copy[disjoint align={width}](cells, x, {width} * count)
        before = @weigh(cells, count)
        {}
        after = @weigh(cells, count)
        free(cells, {width} * count, 8)
        return before * after",
        change.replace("WIDTH", &width.to_string()).replace("FLOAT", &float.to_string())
    );
    Loss::of(&text, float)
}

#[track_caller]
fn check_change(change: &str) {
    changing(change, Type::F64).check().does_not_say("slow path");
    changing(change, Type::F32).only(&[Way::REVERSE, Way::BATCH]).check();
}

#[test]
fn a_buffer_is_overwritten_in_place_many_times() {
    check_change("for pass in 0..3 { for i in 1..count { cells[i] = sin(cells[i] * cells[i - 1]) + x[i] } }");
}

#[test]
fn an_index_may_depend_on_the_data() {
    check_change("for i in 0..count { cells[(x[i] > 0.5) as i64 + 2 * (x[i] < 0.0) as i64] *= x[i] }");
}

#[test]
fn a_constant_ends_a_dependence() {
    check_change(
        "
        cells[5] = 2.0
        fill[align=WIDTH](cells, 0:i8, WIDTH * (count - 4))
        constants = stack():*FLOAT
        constants[0] = 3.0
        copy(cells + 3, constants, WIDTH)",
    );
}

#[test]
fn copies_may_overlap_in_either_direction() {
    for (change, float) in [
        ("copy[align=8](cells + 1, cells, 8 * (count - 1))", Type::F64),
        ("copy[align=4](cells, cells + 2, 4 * (count - 2))", Type::F32),
    ] {
        changing(change, float).only(&[Way::REVERSE, Way::BATCH, Way::FORWARD]).check().does_not_say("slow path");
    }
}

#[test]
fn a_short_copy_may_overlap_too() {
    Loss::new(
        "
        cells = stack[size=48]()
        copy(cells, x, 48)
        copy(cells + 1, cells, 24)
        copy(cells + 2, cells + 3, 24)
        return cells[0] + 2.0 * cells[1] * cells[2] + 3.0 * cells[3] * cells[4]",
    )
    .check();
}

#[test]
fn a_copy_may_be_empty_or_come_from_constants_on_some_paths() {
    check_change(
        "
        constants = allocate(WIDTH * count, 8):*FLOAT
        for i in 0..count { constants[i] = 0.25 }
        copy[align=WIDTH](cells, x + 1, WIDTH * (count - 6))
        copy[align=WIDTH](cells + 1, select(x[0] > 1.0, constants, x), WIDTH * (count - 3))",
    );
}

#[test]
fn a_block_grows_and_shrinks() {
    check_change(
        "
        for length in 6..10 {
            cells = reallocate(cells, WIDTH * length, 8, WIDTH * (length + 1)):*FLOAT
            cells[length] = sin(cells[length - 1] * cells[length - 6])
        }
        cells[0] = cells[9]
        cells = reallocate(cells, WIDTH * 10, 8, WIDTH * count):*FLOAT",
    );
}

#[test]
fn two_buffers_swap_roles() {
    check_change(
        "
        next = allocate(WIDTH * count, 8):*FLOAT
        fill[align=WIDTH](next, 0:i8, WIDTH * count)
        for step in 0..3 {
            for i in 1..count - 1 { next[i] = cells[i] + (cells[i - 1] - cells[i] * cells[i + 1]) * 0.1 }
            old = cells
            cells = next
            next = old
        }",
    );
}

#[test]
fn a_temporary_is_made_and_freed_in_each_iteration() {
    check_change(
        "
        for length in 0..count {
            scaled = allocate(WIDTH * length, 8):*FLOAT
            for i in 0..length { scaled[i] = x[i] * cells[0] }
            cells[0] = sin(@weigh(scaled, length) * 0.05) as FLOAT + 0.5
            free(scaled, WIDTH * length, 8)
        }",
    );
}

#[test]
fn a_write_goes_through_a_pointer_that_the_data_chooses() {
    check_change(
        "
        local = stack():*FLOAT
        local[0] = x[0]
        for i in 0..count {
            target = select(x[i] > 0.5, local, cells + 1)
            target[0] = target[0] * x[i] + 1.0
        }
        cells[2] = local[0]",
    );
}

#[test]
fn a_copy_moves_pointers_along_with_floats() {
    Loss::new(
        "
        records = allocate(16 * count, 8)
        links = records as **f64
        for i in 0..count {
            records[2 * i] = sin(x[i])
            links[2 * i + 1] = x + (5 - i)
        }
        copies = allocate(16 * count, 8)
        copy[disjoint align=8](copies, records, 16 * count)
        links = copies as **f64
        total = 1.0
        for i in 0..count { total = total * copies[2 * i] + links[2 * i + 1][0] }
        return total",
    )
    .check()
    .does_not_say("slow path");
}

#[test]
fn a_linked_list() {
    Loss::new(
        "
        list = null
        for i in 0..count {
            node = allocate(16, 8)
            node[0] = sin(x[i])
            store[align=8](node + 1, list)
            list = node
        }
        total = 1.0
        while list != null {
            total = total * list[0] + 1.0
            node = list
            list = load[align=8](node + 1):*f64
            free(node, 16, 8)
        }
        return total",
    )
    .check();
}

#[test]
fn a_local_too_large_for_a_shadow_on_the_stack() {
    Loss::new(
        "
        def @through_table(v: f64) -> f64 {
            table = stack[size=32768]()
            table[4000] = v * v
            return sin(table[4000])
        }
        return @through_table(x[0]) * @through_table(x[1])",
    )
    .check();
}
