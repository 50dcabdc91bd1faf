//! An error that comes with a way out, which a diagnostic shows apart from the cause.

use std::fmt::{self, Display};

#[derive(Debug)]
pub struct Problem {
    pub cause: String,
    /// The way out, or empty.
    pub help: String,
}

impl Problem {
    pub fn new(cause: impl Display, help: impl Display) -> Self {
        Self { cause: cause.to_string(), help: help.to_string() }
    }

    /// The whole chain of `error` as one cause, with the help of the problem at its root, if that is one.
    pub fn of(error: &anyhow::Error) -> Self {
        let root = error.root_cause().downcast_ref::<Self>();
        let causes =
            error.chain().map(|link| link.downcast_ref::<Self>().map_or(link.to_string(), |it| it.cause.clone()));
        Self::new(causes.collect::<Vec<_>>().join(": "), root.map_or("", |root| &root.help))
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if self.help.is_empty() { Ok(()) } else { write!(f, "\n  help: {}", self.help) }
    }
}

impl std::error::Error for Problem {}

#[cfg(test)]
mod tests {
    use super::Problem;

    #[test]
    fn the_help_stays_apart_under_added_context() {
        let error = anyhow::Error::new(Problem::new("no lld", "install it")).context("cannot link");
        assert_eq!(format!("{error:#}"), "cannot link: no lld\n  help: install it");
        let Problem { cause, help } = Problem::of(&error);
        assert_eq!([cause, help], ["cannot link: no lld", "install it"]);
    }
}
