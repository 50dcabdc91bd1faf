//! What `detach` copies is constant, and so is all that it points to.

use crate::harness::*;

/// `stopped` points to the same floats as `cells`.
fn after_stopping(rest: &str) -> Loss {
    Loss::new(&format!(
        "
        cells = allocate(16, 8)
        cells[0] = x[0] * x[1]
        cells[1] = x[2]
        from = stack():**f64
        to = stack():**f64
        from[0] = cells
        detach(to, from, 8)
        stopped = to[0]
        {rest}"
    ))
}

#[test]
fn a_stopped_float_is_constant() {
    let loss = Loss::new(
        "
        slot = stack()
        detach(slot, x, 8)
        stopped = slot[0]
        return stopped * x[0] + x[1]",
    )
    .check_against(|x| [x[0], 1.0]);
    assert_eq!(loss.varies("stopped"), [false]);
}

#[test]
fn floats_behind_a_stopped_pointer_are_constant_and_the_originals_are_not() {
    let loss = after_stopping(
        "
        through = stopped[0]
        original = cells[1]
        return through * original",
    )
    .check_against(|x| [0.0, 0.0, x[0] * x[1]]);
    assert_eq!([loss.kept("through"), loss.kept("original")], [[Constant], [Tangent]]);
}

#[test]
fn memory_that_was_moved_through_it_may_take_new_active_values() {
    after_stopping(
        "
        stopped[1] = x[3] * x[3]
        return stopped[0] * stopped[1]",
    )
    .check_against(|x| [0.0, 0.0, 0.0, 2.0 * x[0] * x[1] * x[3]]);
}

#[test]
fn a_write_behind_it_is_refused_while_the_original_is_in_use() {
    after_stopping(
        "
        stopped[1] = x[3] * x[3] ; blamed
        return cells[1]",
    )
    .check_refused("a float is written through a reference that went through `stop_gradient`");
}

#[test]
fn floats_that_are_shadowed_by_address_cannot_be_stopped_where_they_are() {
    Loss::new(
        "
        from = stack():**f64
        to = stack():**f64
        cell = allocate(8, 8)
        cell[0] = x[0]
        from[0] = cell
        for i in 0..3 {
            detach(to, from, 8) ; blamed
            state = to[0]
            state[0] *= x[i]
            from[0] = state
        }
        return from[0][0]",
    )
    .check_refused("cannot make these floats constant where they are");
}
