//! The settings that change how a derivative is computed, and never what it is.

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub enum Planning {
    #[default]
    Tuned,
    /// Every value is saved and every loop waits for the reverse sweep. This is the oracle for the other two.
    Plain,
    /// As tuned, but what is meant for long loops starts after one iteration, so that small tests reach it.
    Eager,
}

/// What runs the derivative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Processor {
    #[default]
    Cpu,
    /// Each thread of someone else's kernel, which may have few enough threads to use the device's heap.
    Gpu,
    /// Each thread of a kernel that the runtime launches.
    GpuKernel,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub tuning: Tuning,
    pub processor: Processor,
}

/// What users can choose.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Tuning {
    pub planning: Planning,
    /// Trade the last bits for speed.
    pub fast_math: bool,
    /// Run no iterations side by side, and make no code for wider vectors than the program has.
    pub no_lanes: bool,
    /// Verify the code after every pass. The finished code's structure is always verified.
    pub verify_each: bool,
}
