//! Memory whose bytes are only ever whole floats or pointers has a direct shadow. All other memory uses handles.

use crate::harness::*;

#[test]
fn floats_integers_and_pointers_side_by_side_are_direct() {
    let loss = Loss::new(
        "
        record = stack[size=32]()
        record[0] = x[0]
        narrow = record as *f32
        narrow[2] = x[1] as f32
        counts = record as *i64
        counts[2] = count
        pointers = record as **f64
        pointers[3] = x
        return record[0] * narrow[2] as f64 * pointers[3][counts[2] - 1]",
    )
    .check()
    .does_not_say("slow path");
    assert_eq!(loss.kept("record"), [Direct]);
}

#[test]
fn floats_that_move_whole_as_integers_stay_direct() {
    let loss = Loss::new(
        "
        words = stack[size=48]():*i64
        for i in 0..6 { words[i] = reinterpret(x[5 - i]):i64 }
        floats = words as *f64
        return floats[0] * reinterpret(words[2]):f64",
    )
    .check();
    assert_eq!(loss.kept("words"), [Direct]);
}

#[test]
fn bytes_that_hold_floats_of_both_widths_use_handles() {
    let loss = Loss::new(
        "
        slot = stack()
        apart = stack()
        narrow = slot as *f32
        slot[0] = x[0] * x[1]
        apart[0] = slot[0]
        narrow[0] = x[2] as f32
        return apart[0] * narrow[0] as f64",
    )
    .check()
    .says("slow path");
    assert_eq!([loss.kept("slot"), loss.kept("apart")], [[Handles], [Direct]]);
}

#[test]
fn bytes_that_hold_a_float_or_a_pointer_use_handles() {
    Loss::new(
        "
        slots = stack[size=48]()
        boxes = slots as **f64
        for i in 0..6 {
            if x[i] > 0.5 { slots[i] = sin(x[i]) } else { boxes[i] = x + i }
        }
        product = 1.0
        for i in 0..6 {
            if x[i] > 0.5 { product *= slots[i] } else { product *= boxes[i][0] + 2.0 }
        }
        return product",
    )
    .check()
    .says("the same bytes may hold a float or a pointer");
}

#[test]
fn a_copy_joins_two_objects_in_one_class() {
    let loss = Loss::new(
        "
        source = stack()
        slot = stack()
        source[0] = x[0] * x[1]
        copy(slot, source, 8)
        wide = slot[0]
        narrow = slot as *f32
        narrow[0] = x[2] as f32
        return wide * narrow[0] as f64",
    )
    .check();
    assert_eq!(loss.kept("source"), [Handles]);
}

#[test]
fn a_copy_in_pieces_that_cut_floats_uses_handles() {
    let cut_at = |bytes: i32| {
        let text = format!(
            "
            pieces = stack[size=16]()
            copy(pieces, x, {bytes})
            copy(offset(pieces, {bytes}), offset(x, {bytes}), {})
            return pieces[0] * pieces[1]",
            16 - bytes
        );
        Loss::new(&text).check_against(|x| [x[1], x[0]]).kept("pieces")
    };
    assert_eq!([cut_at(8), cut_at(5)], [[Direct], [Handles]]);
}

#[test]
fn memory_from_outside_the_loss_uses_handles() {
    Loss::new(
        "
        global @workspace
        cells = &@workspace
        for i in 0..count { cells[i] = x[i] * x[0] }
        cells[1] = 4.0
        return cells[1] * cells[2] + cells[9]",
    )
    .check()
    .says("an active value is kept in memory from outside the loss");
}

#[test]
fn handles_can_be_forced() {
    let loss = Loss::new("return x[0] * x[1]").check().says_in(Way::HANDLES, "the fallback is forced");
    assert_eq!([Way::REVERSE, Way::HANDLES].map(|way| loss.run(way).trace.calls(Routine::NewHandle)), [0, 6]);
}

#[test]
fn a_program_whose_objects_are_not_told_apart_is_still_right() {
    Loss::new(
        "
        program[coarse]
        cells = allocate(16, 8)
        holder = stack():**f64
        holder[0] = cells
        cells[1] = x[0] * x[1]
        return sin(holder[0][1])",
    )
    .check()
    .says("too many pointers to tell apart");
}
