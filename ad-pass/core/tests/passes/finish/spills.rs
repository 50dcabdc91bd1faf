//! Adjoints in `f32` with so many equal terms that one `f32` sum of them would lose its fourth digit.

use crate::harness::*;

pub const TERMS: u32 = 8000;
/// Its last bits are just under half a unit of most partial sums, which therefore all round down.
pub const SLOPE: f32 = 1.0 + 0.000_115;
const TOLERANCE: f64 = 2e-5;

/// `total` gets what `iteration` adds. `@term(v)` has the slope `SLOPE`, and `zero` is not known to be zero.
pub fn summing(before: &str, iteration: &str) -> Loss {
    let text = format!(
        "
        def @term(v: f32) -> f64 {{ return (v * {SLOPE}) as f64 }}
        zero = count - 3
        total = 0.0
        {before}
        for i in 0..TERMS {{
            {iteration}
        }}
        return total"
    );
    let text = text.replace("TERMS", &TERMS.to_string());
    Loss::of(&text, Type::F32).at(&[[0.25; 3]]).only(&[Way::REVERSE]).within(TOLERANCE)
}

/// Checks a gradient that is so many times the sum of the terms, and says whether the derivative spills.
#[track_caller]
pub fn spills(loss: Loss, times: &[f64]) -> bool {
    let loss = loss.check_against(|_| Vec::from_iter(times.iter().map(|it| it * f64::from(SLOPE) * f64::from(TERMS))));
    loss.derivative(Way::REVERSE).count(|op| matches!(op, Op::Support(Routine::Spill | Routine::SpillIfOwn))) > 0
}

#[test]
fn a_plain_sum_would_fail_these_tests() {
    let (narrow, wide) = ((0..TERMS).map(|_| SLOPE).sum::<f32>(), f64::from(SLOPE) * f64::from(TERMS));
    assert!((f64::from(narrow) / wide - 1.0).abs() > 3.0 * TOLERANCE);
}

#[test]
fn an_adjoint_in_a_register_is_summed_in_f64() {
    assert!(!spills(summing("v = x[0]", "total += @term(v)").only(&[Way::REVERSE, Way::PLAIN]), &[1.0]));
}

#[test]
fn a_variable_that_iterations_hand_on_has_an_adjoint_in_f64() {
    let loss = summing("held = 0.0:f32", "if i == zero { held = fabs(x[0]) }\n total += @term(held)");
    spills(loss, &[1.0]);
}

#[test]
fn an_inner_loop_sums_in_chunks() {
    let text = format!(
        "
        total = 0.0
        for i in 0..count {{
            v = x[i]
            for j in 0..{TERMS} {{ total += (v * {SLOPE}) as f64 }}
        }}
        return total * total"
    );
    Loss::of(&text, Type::F32).at(&[[0.25]]).only(&[Way::PLAIN]).within(TOLERANCE).check();
}

#[test]
fn a_gathered_adjoint_is_spilled() {
    assert!(spills(summing("", "total += @term(x[i % 2 * zero + 1])").only(&[Way::REVERSE, Way::BATCH]), &[0.0, 1.0]));
}

#[test]
fn a_row_is_spilled_after_its_walk() {
    let loss = summing("", &format!("for j in 0..count - 1 {{ total += (x[j] * {SLOPE}) as f64 }}"));
    assert!(spills(loss, &[1.0, 1.0]));
}

#[test]
fn a_recursion_is_a_scope_too() {
    let text = format!(
        "
        def @tree(x: *f32, leaves: i64) -> f64 {{
            if leaves == 1 {{ return (x[0] * {SLOPE}) as f64 }}
            return @tree(x, leaves / 2) + @tree(x, leaves - leaves / 2)
        }}
        return @tree(x, {TERMS})"
    );
    assert!(spills(Loss::of(&text, Type::F32).at(&[[0.25]]).only(&[Way::REVERSE]).within(TOLERANCE), &[1.0]));
}

#[test]
fn a_sum_in_a_block_that_a_recursion_hands_down_is_watched() {
    let text = format!(
        "
        def @tree(x: *f32, cache: *f32, leaves: i64) -> f64 {{
            if leaves == 1 {{ return (cache[0] * {SLOPE}) as f64 }}
            own = allocate(4, 4):*f32
            if leaves == {TERMS} {{ own[0] = x[0] }}
            handed = select(leaves == {TERMS}, own, cache)
            sum = @tree(x, handed, leaves / 2) + @tree(x, handed, leaves - leaves / 2)
            free(own, 4, 4)
            return sum
        }}
        return @tree(x, null, {TERMS})"
    );
    assert!(spills(Loss::of(&text, Type::F32).at(&[[0.25]]).only(&[Way::REVERSE]).within(TOLERANCE), &[1.0]));
}

/// The second cell is overwritten in each iteration, so its adjoint must be whole each time, while the first's waits.
#[test]
fn a_sum_in_an_array_that_the_loop_writes_is_watched() {
    let before = "cells = allocate(12, 4):*f32\n copy(cells, x, 12)";
    let loss = summing(
        before,
        "
        cells[zero + 1] = cells[i * zero] * 2.0
        copy[disjoint align=4](cells + 2, cells + 1, 4 * (zero + 1))
        total += @term(cells[zero + 2])
        fill[align=4](cells + 1, 0:i8, 4 * (zero + 2))",
    );
    assert!(loss.derivative(Way::REVERSE).count(|op| op == Op::Support(Routine::PutBackRange)) > 0);
    assert!(spills(loss.only(&[Way::REVERSE, Way::BATCH]), &[2.0]));
}

#[test]
fn a_sum_across_checkpoints_is_whole_before_the_reverse_of_a_write_takes_it() {
    let text = format!(
        "
        def @part(cells: *f32) {{
            total = cells as *f64
            sum = 0.0
            for i in 0..{TERMS} / 40 {{ sum += (cells[2 + i % 2] * {SLOPE}) as f64 }}
            total[0] += sum
        }}
        cells = stack[size=16]():*f32
        fill(cells, 0:i8, 8)
        copy(cells + 2, x, 8)
        for pass in 0..2 {{
            cells[2] *= 2.0
            for part in 0..40 {{ checkpoint @part(cells) }}
        }}
        return load(cells):f64"
    );
    let loss = Loss::of(&text, Type::F32).at(&[[0.25; 2]]).only(&[Way::REVERSE]).within(TOLERANCE);
    assert!(loss.derivative(Way::REVERSE).count(|op| op == Op::Support(Routine::BeginReplay)) > 0);
    assert!(spills(loss, &[3.0, 1.0]));
}

#[test]
fn a_short_sum_or_a_wide_one_is_left_alone() {
    let has_spills = |iterations: u32, float| {
        let text = format!("sum = 0.0\n for i in 0..{iterations} {{ sum += x[i % 6] as f64 }}\n return sum");
        let loss = Loss::of(&text, float).at(&[POINT]).only(&[Way::REVERSE, Way::EAGER]).check();
        loss.derivative(Way::REVERSE).count(|op| op == Op::Support(Routine::Spill)) > 0
    };
    assert_eq!(
        [has_spills(257, Type::F32), has_spills(256, Type::F32), has_spills(257, Type::F64)],
        [true, false, false]
    );
}

const AT_TIMES_A_TEMPORARY: &str = "
    temporary = allocate(12, 4):*f32
    copy(temporary, x, 12)
    chosen = select(i % 3 == 1, temporary, x)";
const LINEAR: [Way; 6] = [
    Way::REVERSE,
    Way::PLAIN,
    Way::EAGER,
    Way::BATCH,
    Way { is_inner: true, ..Way::REVERSE },
    Way { is_inner: true, ..Way::BATCH },
];

#[test]
fn a_sum_behind_a_pointer_that_is_a_temporary_at_times_is_watched() {
    let through = |code: &str| summing("", &format!("{AT_TIMES_A_TEMPORARY}\n {code}\n free(temporary, 12, 4)"));
    assert!(spills(through("total += @term(chosen[0])").only(&LINEAR), &[1.0]));
    let walk = format!("for j in 0..count - 1 {{ total += (chosen[j] * {SLOPE}) as f64 }}");
    assert!(spills(through(&walk).only(&LINEAR), &[1.0; 2]));
    let copy = "own = allocate(12, 4):*f32\n copy(own, chosen, 4 * count)\n total += @term(own[1])\n free(own, 12, 4)";
    assert!(spills(through(copy).only(&LINEAR), &[0.0, 1.0]));
}

#[test]
fn a_sum_behind_a_pointer_that_is_a_buffer_at_times_is_watched() {
    let iteration = "buffer[0] = x[1]\n chosen = select(i % 4 == 1, buffer, x)\n total += @term(chosen[0])";
    assert!(spills(summing("buffer = allocate(4, 4):*f32", iteration).only(&LINEAR), &[0.75, 0.25]));
}

#[test]
fn a_sum_in_a_block_that_the_loop_makes_and_keeps_is_watched() {
    let loss = summing(
        "holder = allocate(8, 8):**f32",
        "
        if i == zero {
            holder[0] = allocate(12, 4):*f32
            copy(holder[0], x, 12)
        }
        total += @term(holder[0][i * zero + 1])",
    );
    assert!(spills(loss.only(&LINEAR), &[0.0, 1.0]));
}

#[test]
fn a_sum_in_a_cache_that_the_loop_renews_is_watched() {
    let iteration = format!(
        "
        if i % {} == zero {{
            if i > 0 {{ free(cache, 12, 4) }}
            cache = allocate(12, 4):*f32
            copy(cache, x, 12)
        }}
        total += @term(cache[i * zero + 1])",
        TERMS - 100
    );
    assert!(spills(summing("cache = null as *f32", &iteration).only(&LINEAR), &[0.0, 1.0]));
}

#[test]
fn a_temporary_alone_is_not_watched() {
    let iteration = "own = allocate(12, 4):*f32\n copy(own, x, 12)\n total += @term(own[zero])\n free(own, 12, 4)";
    assert_eq!(summing("", iteration).derivative(Way::REVERSE).count(|op| op == Op::Support(Routine::PutBackRange)), 0);
}

#[test]
fn a_sum_goes_on_in_a_record_that_is_copied_with_its_pointer() {
    let before = "
        record = allocate(16, 8):**f32
        record[0] = x
        floats = record as *f32
        floats[2] = x[1]
        other = allocate(16, 8):**f32
        copied = other as *f32";
    let loss = summing(before, "copy[align=8](other, record, 16)\n total += @term(copied[2]) + @term(other[0][2])");
    assert!(spills(loss.only(&LINEAR), &[0.0, 1.0, 1.0]));
}

/// `chosen` is mostly the argument, and once an array whose adjoints a rule takes.
const BESIDE_A_RULE: &str = "
    rule[arity=1 reverse=(@first,@second)]
    def @clear(cells: *f32) { cells[0] = 0.0:f32 }
    def @first(cells: *f32, shadow: *f32) -> *f32 {
        @clear(cells)
        return null
    }
    def @second(cells: *f32, shadow: *f32, tape: *f32) { shadow[0] = 0.0:f32 }
    ruled_cells = allocate(12, 4):*f32
    copy(ruled_cells, x, 12)";
const CHOOSE: &str = "ruled @clear(ruled_cells)\n chosen = select(i == -1 - count, ruled_cells, x)";

/// Rounding at random would miss this.
pub const ALL_DIGITS: f64 = 4e-7;

#[test]
fn a_sum_that_a_rule_might_take_keeps_its_digits() {
    let through = |code: &str| {
        let ways = [Way::REVERSE, Way::PLAIN, Way { is_inner: true, ..Way::REVERSE }];
        summing(BESIDE_A_RULE, &format!("{CHOOSE}\n {code}")).only(&ways).within(ALL_DIGITS)
    };
    spills(through("total += @term(chosen[0])"), &[1.0]);
    spills(through(&format!("for j in 0..count - 1 {{ total += (chosen[j] * {SLOPE}) as f64 }}")), &[1.0; 2]);
    let copy = "own = allocate(12, 4):*f32\n copy(own, chosen, 4 * count)\n total += @term(own[1])\n free(own, 12, 4)";
    spills(through(copy), &[0.0, 1.0]);
}

#[test]
fn a_rule_that_only_reads_an_array_lets_its_sums_spill() {
    let before = "
        rule[arity=1 reverse=(@first,@second)]
        def @look(cells: *f32) { }
        def @first(cells: *f32, shadow: *f32) -> *f32 { return null }
        def @second(cells: *f32, shadow: *f32, tape: *f32) { }";
    assert!(spills(summing(before, "ruled @look(x)\n total += @term(x[i % 3 / 5])"), &[1.0]));
}

#[test]
fn kept_digits_leave_exact_and_infinite_sums_alone() {
    let text = format!(
        "
        {BESIDE_A_RULE}
        total = 0.0:f32
        for i in 0..512 {{
            {CHOOSE}
            total += chosen[0] * -0.25 + chosen[1] * 1e38 + chosen[2] * inf
        }}
        return total as f64"
    );
    let loss = Loss::of(&text, Type::F32).at(&[[1e-30; 3]]).only(&[Way::REVERSE]).within(0.0);
    let loss = loss.check_against(|_| [-128.0, f64::INFINITY, f64::INFINITY]);
    assert!(loss.derivative(Way::REVERSE).count(|op| op == Op::Support(Routine::AddWithDigits)) > 0);
}
