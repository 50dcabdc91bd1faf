//! Several directions share one run of the loss, with their shadows interleaved or apart.

use crate::harness::*;

/// It has a tape, a branch, floats of both widths, a pointer in memory, a copy and an effect.
const LOSS: &str = "
    cells = allocate(48, 8)
    copy(cells, x, 48)
    record = stack[size=16]():**f64
    record[0] = cells
    narrow = record as *f32
    narrow[3] = x[1] as f32
    for i in 1..count {
        if x[i] > 0.0 { cells[i] = sin(cells[i - 1] * x[i]) } else { cells[i] += exp(x[i]) * record[0][i / 2] }
    }
    known @print(cells[5])
    return cells[5] * narrow[3] as f64";

fn wave(length: usize, phase: usize) -> Vec<f64> {
    (0..length).map(|index| ((index * index + 3 * phase) as f64).cos()).collect()
}

/// Each direction gives what it gives alone.
#[track_caller]
fn check_directions(loss: &Loss, single: Way, width: usize) {
    let (dx, dy, alone) = (Vec::from_iter((0..width).map(|it| wave(6, it))), wave(width, 7), loss.derivative(single));
    let each = Vec::from_iter((0..width).map(|it| alone.run(POINT, &dx[it..=it], &dy[it..=it]).unwrap()));
    for apart in [false, true] {
        let batch = loss.derivative(Way { width, apart, ..single }).run(POINT, &dx, &dy).unwrap();
        assert_eq!(batch.trace.effects.len(), 1);
        for (direction, run) in each.iter().enumerate() {
            assert_close(&batch.dx[direction], &run.dx[0], 1e-12, "the argument's shadow");
            assert_close(&batch.dy[direction..=direction], &run.dy, 1e-12, "the result's shadow");
        }
    }
}

#[test]
fn both_modes_at_the_least_an_odd_and_the_greatest_width() {
    let loss = Loss::new(LOSS).check();
    for width in [2, 5, 64] {
        check_directions(&loss, Way::PULLBACK, width);
        check_directions(&loss, Way::FORWARD, width);
    }
}

#[test]
fn handles_and_split_derivatives_are_widened_too() {
    for way in [Way::PULLBACK, Way::FORWARD, Way::SPLIT] {
        check_directions(&Loss::new(LOSS), Way { force_fallback: true, ..way }, 3);
    }
}

#[test]
fn the_values_on_the_tape_are_shared() {
    let loss = Loss::new(LOSS);
    let [narrow, wide] = [2, 8].map(|width| loss.run(Way { width, ..Way::BATCH }).trace.pushed_bytes);
    assert!(narrow > 0 && narrow == wide);
}

#[test]
fn a_zero_in_one_direction_silences_an_infinite_slope_there_alone() {
    let (loss, axes) = (Loss::new("return log(x[0]) + 2.0 * x[1]"), [vec![0.0, 1.0], vec![1.0, 0.0]]);
    for apart in [false, true] {
        let run =
            |way, dx: &[Vec<f64>]| loss.derivative(Way { width: 2, apart, ..way }).run(&[0.0; 2], dx, &[0.0, 1.0]);
        assert_eq!(run(Way::FORWARD, &axes).unwrap().dy, [2.0, f64::INFINITY]);
        assert_eq!(run(Way::PULLBACK, &axes).unwrap().dx, [[0.0, 1.0], [f64::INFINITY, 2.0]]);
    }
}
