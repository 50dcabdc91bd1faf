//! Makes a failing program smaller. Each attempt builds all its candidates at once.

use super::{Harness, Tracking, print};
use crate::failure::Failure;
use crate::language::program::{Argument, Expression, Program, Statement};
use crate::oracle;
use anyhow::Result;

/// A change to the statement at a position in a block.
type Cut = fn(&mut Vec<Statement>, usize);

pub struct Failed {
    pub program: Program,
    pub failure: Failure,
}

pub fn shrink(harness: &Harness, Failed { mut program, mut failure }: Failed, tracking: Tracking) -> Result<Failed> {
    loop {
        let size = print::module(&program).len();
        let mut candidates = candidates(&program);
        candidates.retain(|smaller| print::module(smaller).len() < size && oracle::expect(smaller).is_some());
        candidates.sort_by_cached_key(|smaller| print::module(smaller).len());
        let verdicts = harness.judge(&candidates, tracking)?;
        let mut failing = candidates.into_iter().zip(verdicts).filter_map(|(smaller, verdict)| {
            verdict.failure.filter(|new| new.kind == failure.kind).map(|new| (smaller, new))
        });
        match failing.next() {
            Some(smallest) => (program, failure) = smallest,
            None => return Ok(Failed { program, failure }),
        }
    }
}

fn candidates(program: &Program) -> Vec<Program> {
    let mut found =
        vec![Program { probe: None, ..program.clone() }, Program { argument: Argument::Slice, ..program.clone() }];
    for (number, function) in program.functions.iter().enumerate() {
        let mut bodies = smaller_blocks(&function.body);
        bodies.push(Vec::new());
        for body in bodies {
            found.push(program.clone());
            found.last_mut().expect("it was just pushed").functions[number].body = body;
        }
        if let Expression::Binary(_, operands) = &function.result {
            for operand in operands.iter() {
                let mut smaller = program.clone();
                smaller.functions[number].result = operand.clone();
                found.push(smaller);
            }
        }
    }
    found
}

fn smaller_blocks(block: &[Statement]) -> Vec<Vec<Statement>> {
    let remove: Cut = |block, at| drop(block.remove(at));
    let cuts: &[Cut] = if block.len() > 4 { &[remove, Vec::truncate] } else { &[remove] };
    let mut found = Vec::new();
    for (at, statement) in block.iter().enumerate() {
        for cut in cuts {
            let mut smaller = block.to_vec();
            cut(&mut smaller, at);
            found.push(smaller);
        }
        for (arm, inner) in statement.clone().blocks_mut().iter().enumerate() {
            for inner in smaller_blocks(inner) {
                let mut smaller = block.to_vec();
                smaller[at].blocks_mut()[arm] = inner;
                found.push(smaller);
            }
        }
    }
    found
}
