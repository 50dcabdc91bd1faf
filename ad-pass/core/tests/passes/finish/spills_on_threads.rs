//! Long sums in `f32`, in the array that a parallel loop writes.

use super::spills::{ALL_DIGITS, SLOPE, TERMS, spills, summing};
use crate::harness::*;

const TAPED: &str = "both sweeps run on threads, and each block keeps its tape";

/// Each step runs `iteration` twice, with four of the `cells` as its `own`. The first of those start as `x[0]` and
/// `x[1]`. Then it adds `term` to the total.
fn stepping(items: &str, iteration: &str, term: &str) -> Loss {
    let before = format!(
        "
        {items}
        def @iteration(env: **f32, k: i64) -> f64 {{
            own = env[0] + 4 * k
            zero = k / 2
            {iteration}
            return 0.0
        }}
        cells = allocate(32, 4):*f32
        fill(cells, 0:i8, 32)
        cells[0] = x[0]
        cells[4] = x[1]
        env = stack[size=16]():**f32
        env[0] = cells
        env[1] = x"
    );
    summing(&before, &format!("parallel @iteration(2, env, cells, 32, 2:i32)\n total += {term}"))
        .only(&[Way::REVERSE, Way::EAGER])
        .says(TAPED)
}

const SECOND_CELLS: &str = "@term(cells[zero + 1]) + @term(cells[zero + 5])";

#[test]
fn the_caller_spills_beside_what_iterations_write() {
    let loss = stepping("", "own[zero + 1] = env[1][2]", "@term(cells[zero + 4]) + @term(cells[zero + 5])");
    assert!(spills(loss, &[0.0, 1.0, 1.0]));
}

#[test]
fn an_iteration_leaves_its_spills_to_the_next_run() {
    let walk = "sum = 0.0:f32\n for j in 0..zero + 1 { sum += own[j] }\n own[zero + 1] = sum";
    for iteration in ["own[zero + 1] = own[zero]", walk, "copy[disjoint align=4](own + 1, own, 4 * (zero + 1))"] {
        assert!(spills(stepping("", iteration, SECOND_CELLS), &[1.0, 1.0]));
    }
}

/// The third cell is read twice in each step, and its spills are taken in the step before.
#[test]
fn an_iteration_takes_what_an_earlier_run_has_spilled() {
    let writes = [
        "own[zero + 2] = env[1][2]",
        "for j in 0..zero + 2 { own[2 + j] = env[1][2] }",
        "copy[disjoint align=4](own + 2, env[1] + 2, 4 * (zero + 1))",
        "fill[align=4](own + 2, 0:i8, 4 * (zero + 1))\n own[zero + 2] += env[1][2]",
    ];
    for write in writes {
        let iteration = format!("own[zero + 1] = own[zero + 2] * 0.25 + own[k / 3 + 2] * 0.25\n {write}");
        assert!(spills(stepping("", &iteration, SECOND_CELLS), &[0.0, 0.0, 1.0 - 1.0 / f64::from(TERMS)]));
    }
}

/// The caller sums in the cells that lie between those that an iteration writes.
#[test]
fn an_iteration_leaves_alone_what_lies_between_its_floats() {
    let iteration = "all = env[0]\n for j in 0..zero + 2 { all[2 * k + 4 * j + 1] = env[1][2] }";
    let loss = stepping("", iteration, "@term(cells[zero + 4]) + @term(cells[zero + 7])");
    assert!(loss.derivative(Way::REVERSE).count(|op| op == Op::Support(Routine::PutBackPlaces)) > 0);
    assert!(spills(loss, &[0.0, 1.0, 1.0]));
}

#[test]
fn an_inner_parallel_loop_keeps_the_digits_of_its_totals() {
    let inner = format!("def @inner(own: *f32, j: i64) -> f64 {{ return (own[j] * {SLOPE}) as f64 }}");
    let iteration = "own[zero + 1] = (parallel @inner(1, own)) as f32";
    spills(stepping(&inner, iteration, "(cells[zero + 1] + cells[zero + 5]) as f64").within(ALL_DIGITS), &[1.0, 1.0]);
}

#[test]
fn a_gather_from_an_iterations_own_cells_is_spilled() {
    let text = format!(
        "
        def @iteration(cells: *f32, k: i64) -> f64 {{
            sum = 0.0
            for i in 0..{TERMS} {{ sum += (cells[2 * k + i % 3 / 5] * {SLOPE}) as f64 }}
            cells[2 * k + 1] = sum as f32
            return 0.0
        }}
        cells = allocate(16, 4):*f32
        copy(cells, x, 16)
        parallel @iteration(2, cells, cells, 16, 2:i32)
        return (cells[1] + cells[3]) as f64"
    );
    let loss = Loss::of(&text, Type::F32).at(&[[0.25; 4]]).only(&[Way::REVERSE]).within(2e-5);
    assert!(spills(loss.says(TAPED), &[1.0, 0.0, 1.0]));
}

#[test]
fn spills_in_what_iterations_have_made_are_put_back_before_that_ends() {
    let before = "
        def @iteration(env: **f32, k: i64) -> f64 {
            blocks = env[0] as **f32
            block = allocate(8, 4):*f32
            block[0] = env[1][1]
            blocks[k] = block
            return 0.0
        }
        blocks = allocate(16, 8):**f32
        env = stack[size=16]():**f32
        env[0] = blocks as *f32
        env[1] = x";
    let iteration = "
        parallel @iteration(2, env, blocks, 16, 2:i32)
        chosen = select(i % 2 == 0, blocks[1], x)
        total += @term(chosen[0])
        free(blocks[0], 8, 4)
        free(blocks[1], 8, 4)";
    assert!(spills(summing(before, iteration).only(&[Way::REVERSE, Way::EAGER]).says(TAPED), &[0.5, 0.5]));
}
