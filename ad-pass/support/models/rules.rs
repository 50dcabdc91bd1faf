//! What the calls behind Rust's rules do to memory (`docs/internals/requests.md`). Volatile accesses keep their float
//! type.

/// Each output depends on every input, and keeps its value. Only a sparsity pattern runs this.
#[unsafe(no_mangle)]
unsafe fn zymase_model_apply_rule(
    inputs: *const f64,
    input_count: usize,
    outputs: *mut f64,
    output_count: usize,
    _frame: *const u8,
    _depth: usize,
    _may_be_undefined: usize,
    _state_size: usize,
    _state_align: usize,
    _forward: *const u8,
    _save: *const u8,
    _reverse: *const u8,
    _discard: *const u8,
) {
    let (mut all, mut index) = (0.0, 0);
    while index < input_count {
        all += unsafe { inputs.add(index).read_volatile() };
        index += 1;
    }
    index = 0;
    while index < output_count {
        unsafe {
            let own = outputs.add(index).read_volatile();
            #[expect(
                clippy::eq_op,
                reason = "the output keeps its value, and the analysis sees it depend on the inputs"
            )]
            outputs.add(index).write_volatile(if all < all { all } else { own });
        }
        index += 1;
    }
}

/// Reads the inputs, and overwrites the outputs with constants. It never runs.
#[unsafe(no_mangle)]
unsafe fn zymase_model_opaque(
    inputs: *const f64,
    input_count: usize,
    outputs: *mut f64,
    output_count: usize,
    _: usize,
    _: usize,
    _: usize,
) {
    let mut index = 0;
    while index < input_count {
        unsafe { inputs.add(index).read_volatile() };
        index += 1;
    }
    index = 0;
    while index < output_count {
        unsafe { outputs.add(index).write_volatile(0.0) };
        index += 1;
    }
}
