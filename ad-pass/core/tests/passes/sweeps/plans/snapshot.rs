//! An array that an outer loop walks again and again is saved once, and not once for each walk.

use crate::harness::*;

/// Whether a vector that is overwritten later goes on the tape whole. Row `i` reads the entries `j` of `columns`.
#[track_caller]
fn has_snapshot(columns: &str, after_row: &str) -> bool {
    let loss = Loss::new(&format!(
        "
        vector = stack[size=48]()
        result = stack[size=48]()
        copy(vector, x, 48)
        for i in 0..6 {{
            dot = 0.0
            for j in {columns} {{ dot += x[(i + j) % 6] * vector[j] }}
            result[i] = dot
            {after_row}
        }}
        fill(vector, 0:i8, 48)
        return result[1] * result[4] + result[5] + result[0]"
    ))
    .check();
    let has_snapshot = loss.derivative(Way::REVERSE).count(|op| matches!(op, Op::PushBytes(_))) > 0;
    assert_eq!(loss.run(Way::REVERSE).trace.pushed_bytes <= 2 * 48, has_snapshot);
    has_snapshot
}

#[test]
fn a_vector_is_saved_once_for_all_rows() {
    assert!(has_snapshot("0..count", ""));
}

#[test]
fn rows_may_have_different_lengths() {
    assert!(has_snapshot("0..i", ""));
    assert!(has_snapshot("1..6 - i", ""));
}

#[test]
fn a_vector_that_changes_between_rows_is_saved_each_time() {
    assert!(!has_snapshot("0..count", "vector[i] = dot"));
}

#[test]
fn rows_that_start_in_different_places_are_saved_each_time() {
    assert!(!has_snapshot("i..count", ""));
}
