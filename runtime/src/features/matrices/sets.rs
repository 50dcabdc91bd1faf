//! The sets of inputs that pattern mode passes around in place of tangents.
//!
//! A union only records its two parts, so a long sum costs one step for each term. The members are found afterwards,
//! for the outputs alone.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use zymase_abi::request::UNKNOWN_SET;

use super::structure::Structure;

/// The sets of one run, and which of them each output has.
pub struct Trace {
    pub sets: Sets,
    pub outputs: Vec<u32>,
}

impl Trace {
    /// The inputs that reach each output.
    pub fn structure(&self) -> Structure {
        self.sets.expand(self.outputs.iter().copied())
    }

    /// Runs with one fingerprint have joined the same sets, and so have one structure. It is never zero.
    pub fn fingerprint(&self) -> u64 {
        let Sets { inputs, unions, overflowed, .. } = &self.sets;
        BuildHasherDefault::<DefaultHasher>::default()
            .hash_one((inputs, unions.as_flattened(), overflowed, &self.outputs))
            .max(1)
    }
}

/// Set 0 is empty, sets `1..=inputs` hold one input each, and the rest are unions.
#[repr(C)]
pub struct Sets {
    /// Generated code calls the function in the first word.
    join: unsafe extern "C" fn(sets: *mut Self, a: u32, b: u32) -> u32,
    inputs: usize,
    unions: Vec<[u32; 2]>,
    overflowed: bool,
}

impl Sets {
    /// Every set's number is below this.
    pub const LIMIT: usize = UNKNOWN_SET as usize;

    pub fn new(inputs: usize) -> Self {
        unsafe extern "C" fn join(sets: *mut Sets, a: u32, b: u32) -> u32 {
            // SAFETY: the request was given the only pointer to the sets.
            unsafe { (*sets).union(a, b) }
        }
        Self { join, inputs, unions: Vec::new(), overflowed: false }
    }

    fn parts(&self, set: u32) -> Option<[u32; 2]> {
        self.unions.get((set as usize).checked_sub(self.inputs + 1)?).copied()
    }

    fn union(&mut self, a: u32, b: u32) -> u32 {
        let (older, newer) = (a.min(b), a.max(b));
        if self.parts(newer).is_some_and(|parts| parts.contains(&older)) {
            return newer;
        }
        let number = self.inputs + 1 + self.unions.len();
        // This cannot unwind through generated code, so `expand` reports it.
        self.overflowed |= number >= Self::LIMIT || self.unions.try_reserve(1).is_err();
        if self.overflowed {
            return newer;
        }
        self.unions.push([a, b]);
        number as u32
    }

    /// A row for each of `outputs`, with the members of that set.
    fn expand(&self, outputs: impl Iterator<Item = u32>) -> Structure {
        self.expand_counting(outputs, &mut 0)
    }

    /// Also adds the steps that it takes to `steps`.
    fn expand_counting(&self, outputs: impl Iterator<Item = u32>, steps: &mut usize) -> Structure {
        assert!(
            !self.overflowed,
            "the function takes too many steps to find or check its sparsity pattern\n  help: use `jacobian` or \
             `hessian`, or `jvp_batch` with directions of your own"
        );
        let count = self.inputs + 1 + self.unions.len();
        let mut expander = Expander {
            sets: self,
            marks: [vec![0; count], vec![0; count]],
            walks: 0,
            shortcuts: HashMap::new(),
            tried: vec![false; count],
            steps: [0; 2],
        };
        let mut structure = Structure::new(self.inputs);
        for set in outputs {
            structure.push_row(&mut expander.members(set, Purpose::Output));
        }
        *steps += expander.steps.iter().sum::<usize>();
        structure
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Output,
    Shortcut,
}

/// Walks the unions under each output. Many outputs may share one long computation on few inputs, so a union that is
/// met again gets a *shortcut*, a list of its members. Making those never takes much longer than the plain walks did.
struct Expander<'a> {
    sets: &'a Sets,
    /// For each purpose, the last walk that met each set.
    marks: [Vec<usize>; 2],
    walks: usize,
    shortcuts: HashMap<u32, Vec<usize>>,
    /// Whether a shortcut was made, or found to save too little.
    tried: Vec<bool>,
    /// For each purpose, the steps taken so far.
    steps: [usize; 2],
}

impl Expander<'_> {
    /// A walk this short is not worth replacing.
    const SHORT: usize = 32;

    /// The members of `set`, each once and in no order.
    fn members(&mut self, set: u32, purpose: Purpose) -> Vec<usize> {
        self.walks += 1;
        let (walk, kind) = (self.walks, purpose as usize);
        let (mut members, mut pending) = (Vec::new(), vec![set]);
        while let Some(set) = pending.pop() {
            self.steps[kind] += 1;
            let last_walk = std::mem::replace(&mut self.marks[kind][set as usize], walk);
            if last_walk == walk {
                continue;
            }
            let Some(parts) = self.sets.parts(set) else {
                members.extend((set as usize).checked_sub(1));
                continue;
            };
            if purpose == Purpose::Output && last_walk != 0 {
                self.try_shortcut(set);
            }
            match self.tried[set as usize].then(|| self.shortcuts.get(&set)).flatten() {
                Some(inputs) => pending.extend(inputs.iter().map(|&input| input as u32 + 1)),
                None => pending.extend(parts),
            }
        }
        members
    }

    fn try_shortcut(&mut self, set: u32) {
        let [plain, before] = self.steps;
        if before > plain || std::mem::replace(&mut self.tried[set as usize], true) {
            return;
        }
        let members = self.members(set, Purpose::Shortcut);
        if self.steps[Purpose::Shortcut as usize] - before > Self::SHORT + 4 * members.len() {
            self.shortcuts.insert(set, members);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Sets;

    fn number(input: usize) -> u32 {
        input as u32 + 1
    }

    #[test]
    fn random_unions_have_the_members_of_their_parts() {
        let mut random = fastrand::Rng::with_seed(1);
        for inputs in [2, 7, 300] {
            let mut sets = Sets::new(inputs);
            let mut known: Vec<_> = (0..inputs).map(|input| (number(input), BTreeSet::from([input]))).collect();
            for _ in 0..3000 {
                let [(a, of_a), (b, of_b)] = [20, 2000]
                    .map(|reach: usize| known[random.usize(known.len().saturating_sub(reach)..known.len())].clone());
                if a != b {
                    known.push((sets.union(a, b), &of_a | &of_b));
                }
            }
            known.push((0, BTreeSet::new()));
            random.shuffle(&mut known);
            let structure = sets.expand(known.iter().map(|(set, _)| *set));
            for (row, (_, members)) in known.iter().enumerate() {
                assert!(structure.row(row).iter().eq(members));
            }
        }
    }

    /// The steps for each union and each entry of the result.
    fn cost(sets: &Sets, outputs: &[u32]) -> usize {
        let mut steps = 0;
        let structure = sets.expand_counting(outputs.iter().copied(), &mut steps);
        steps / (sets.unions.len() + structure.indices.len())
    }

    #[test]
    fn a_long_recurrence_that_two_sums_read_costs_linear_time() {
        let mut sets = Sets::new(20_000);
        let (mut state, mut sums) = (number(0), [number(0); 2]);
        for input in 1..20_000 {
            let gate = sets.union(state, number(input));
            let other = sets.union(state, number(input - 1));
            state = sets.union(gate, other);
            sums = sums.map(|sum| sets.union(sum, state));
        }
        assert!(cost(&sets, &sums) < 10);
    }

    #[test]
    fn a_long_iteration_that_every_output_reads_costs_linear_time() {
        let mut sets = Sets::new(20_000);
        let shared = (1..50_000).fold(number(0), |state, step| sets.union(state, number(step % 3)));
        let outputs: Vec<_> = (3..20_000).map(|input| sets.union(shared, number(input))).collect();
        assert!(cost(&sets, &outputs) < 10);
    }
}
