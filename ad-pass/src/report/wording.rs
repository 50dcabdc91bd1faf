//! The pass's messages, for people who have neither closures nor `stop_gradient`.

use super::Problem;
use crate::program::guards::{REPLACED, UNDEFINED_FLAG};

/// A part of the cause, and the way out in C.
const HELP: &[(&str, &str)] = &[
    (REPLACED, "compile and link both definitions with -flto and the plugin, or register a rule for it"),
    (UNDEFINED_FLAG, "give the order and each transposition as one of the constants of cblas.h"),
    (
        "whose code is not available",
        "define it in this file or link with -flto, register a rule for it, or declare it inactive",
    ),
    ("function pointer", "call the function directly, or define it in this file"),
    ("reaches another thread", "use an OpenMP region, or take the derivative on each thread and add the gradients"),
    (
        "may read back",
        "register a rule for the function that writes and reads, or declare the one that writes inactive",
    ),
    ("was caught", "let it leave the derivative, and catch it outside"),
    ("does not depend on its argument", "constants, comparisons and rounding have no slope"),
];

pub fn for_c(problem: Problem) -> Problem {
    let cause = problem.cause.replace("a panic", "an exception").replace("the loss", "the function");
    let cause = cause.replace(" or `dyn` object", " or virtual call");
    let help = match HELP.iter().find(|row| cause.contains(row.0)) {
        Some(row) => row.1,
        None if problem.help.contains("stop_gradient") => {
            "put it in a function of its own, and register a rule for that or declare it inactive"
        }
        None => problem.help,
    };
    Problem { cause, help }
}
