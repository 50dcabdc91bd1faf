//! Calls and recursion.

use crate::harness::*;

#[test]
fn one_function_serves_each_mix_of_constant_and_varying_arguments() {
    Loss::new(
        "
        def @dot(a: *f64, b: *f64) -> f64 { return a[0] * b[0] + a[1] * b[1] }
        k = stack[size=16]()
        k[0] = 5.0
        k[1] = 7.0
        return @dot(x, k) + 2.0 * @dot(k, x) + @dot(x, x) + @dot(k, k)",
    )
    .check_against(|x| [15.0 + 2.0 * x[0], 21.0 + 2.0 * x[1]]);
}

#[test]
fn results_come_back_in_registers_and_through_an_argument() {
    Loss::new(
        "
        def @several(v: f64, total: *f64) -> f64, i64, *f64, f64 {
            total[0] += v
            return sin(v), 1, total, v * v
        }
        fn @loss(%x: ptr, %count: i64) -> f64 {
            %total = stack
            copy %total, %x, 8
            %second = offset %x, 8
            %v: f64 = load %second
            %sine: f64, %one: i64, %same: ptr, %square: f64 = call @several %v, %total
            %sum: f64 = load %same
            %product = fmul %sine, %sum
            %result = fsub %product, %square
            return %result
        }",
    )
    .check();
}

#[test]
fn a_recursion_branches_twice() {
    Loss::new(
        "
        def @tree(x: *f64, count: i64) -> f64 {
            if count <= 0 { return 1.0 }
            if count == 1 { return sin(x[0]) }
            return @tree(x + 1, count - 1) * x[0] + cos(@tree(x + 2, count - 2))
        }
        return @tree(x, count)",
    )
    .check();
}

#[test]
fn a_mutual_recursion_goes_as_deep_as_the_data_says() {
    Loss::new(
        "
        def @grow(v: f64, x: *f64) -> f64 {
            if v > 20.0 { return v }
            return @shift(v * (x[1] * x[1] + 1.5), x) * sin(x[3])
        }
        def @shift(v: f64, x: *f64) -> f64 { return @grow(v + x[2] * x[2] + 1.0, x) + v }
        return @grow(x[0], x)",
    )
    .check();
}

#[test]
fn a_recursion_allocates_at_every_level() {
    Loss::new(
        "
        def @fold(cells: *f64, count: i64) -> f64 {
            if count == 1 { return cells[0] }
            pairs = allocate(8 * count, 8)
            for i in 0..count - 1 { pairs[i] = cells[i] * sin(cells[i + 1]) + 0.5 }
            result = @fold(pairs, count - 1) * cells[0]
            free(pairs, 8 * count, 8)
            return result
        }
        return @fold(x, count)",
    )
    .check();
}

#[test]
fn a_recursion_writes_through_its_argument() {
    Loss::new(
        "
        def @mix(cells: *f64, count: i64) {
            if count > 1 {
                half = count / 2
                @mix(cells, half)
                cells[half] *= sin(cells[0])
                @mix(cells + half, count - half)
                cells[0] += cells[count - 1]
            }
        }
        cells = stack[size=48]()
        copy(cells, x, 48)
        @mix(cells, count)
        return cells[0] * cells[3] + cells[4]",
    )
    .check();
}
