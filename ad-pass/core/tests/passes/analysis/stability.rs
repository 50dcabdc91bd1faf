//! The reverse sweep loads a value again only if nothing can have changed or freed its memory.

use crate::harness::*;

/// Whether a factor is loaded again, given what happens to it after its use.
fn is_loaded_again(later: &str) -> bool {
    let loss = Loss::new(&format!(
        "
        def @spoil(a: *f64) {{ a[2] = 9.0 }}
        factors = allocate(48, 8)
        other = allocate(48, 8)
        for i in 0..6 {{ factors[i] = i as f64 + 0.5 }}
        v = x[0]
        for i in 0..6 {{
            factor = factors[i]
            v = v * factor + x[i]
        }}
        {later}
        return v"
    ))
    .check();
    let is_stable = loss.ask("factor", |analysis, site| analysis.is_stable(site, 0))[0];
    assert_eq!(loss.run(Way::REVERSE).trace.pushed_bytes, if is_stable { 0 } else { 6 * 8 });
    is_stable
}

#[test]
fn memory_that_stays_as_it_is_needs_no_tape() {
    assert!(is_loaded_again(""));
    assert!(is_loaded_again("other[2] = 9.0"));
    assert!(is_loaded_again("known @print(factors)"));
}

#[test]
fn memory_that_may_be_written_or_freed_is_saved() {
    assert!(!is_loaded_again("factors[2] = 9.0"));
    assert!(!is_loaded_again("@spoil(select(x[0] > 1.0, factors, other))"));
    assert!(!is_loaded_again("known[writes=Anything] @spoil(factors)"));
    assert!(!is_loaded_again("free(factors, 48, 8)"));
}

#[test]
fn a_local_is_gone_once_its_function_has_returned() {
    let loss = Loss::new(
        "
        def @scaled(v: f64) -> f64 {
            local = stack()
            local[0] = 3.0
            factor = local[0]
            return v * factor
        }
        return sin(@scaled(x[0]))",
    )
    .check();
    assert_eq!(loss.ask("factor", |analysis, site| analysis.is_stable(site, 0)), [false]);
}

#[test]
fn code_that_writes_outside_memory_unsettles_only_that() {
    let after = |call: &str| {
        let loss = Loss::new(&format!(
            "
            global @scale
            def @raise() {{
                scale = &@scale
                scale[0] += 2.0
            }}
            @raise()
            scale = &@scale
            v = x[0]
            for i in 0..3 {{
                factor = scale[0]
                v = v * factor
            }}
            {call}
            return v"
        ));
        loss.check().ask("factor", |analysis, site| analysis.is_stable(site, 0))
    };
    assert_eq!([after("known @print()"), after("known[writes_outside] @raise()")], [[true], [false]]);
}
