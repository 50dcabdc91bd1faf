//! What went wrong with one program.

#[derive(Clone)]
pub struct Failure {
    /// Shrinking keeps this, so that it does not slip from one fault to another.
    pub kind: &'static str,
    pub detail: String,
}
