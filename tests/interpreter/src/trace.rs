//! What a run has done, by which a test can tell how a derivative was computed without reading its code.

use zymase_core::ir::Routine;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// How many instructions have run.
    pub steps: u64,
    /// All that has been put on tapes, and the most that they have held at one time.
    pub pushed_bytes: u64,
    pub most_on_tape: u64,
    /// The address of each store to a shadow, in order.
    pub shadow_stores: Vec<u64>,
    /// The calls of the support library, in order.
    pub routines: Vec<Routine>,
    /// The calls of functions with no code, each as its name and its operands.
    pub effects: Vec<String>,
    /// What the tapes hold now.
    pub on_tape: u64,
}

impl Trace {
    pub fn calls(&self, routine: Routine) -> usize {
        self.routines.iter().filter(|&&called| called == routine).count()
    }

    pub(crate) fn push(&mut self, size: u64) {
        self.pushed_bytes += size;
        self.on_tape += size;
        self.most_on_tape = self.most_on_tape.max(self.on_tape);
    }
}
