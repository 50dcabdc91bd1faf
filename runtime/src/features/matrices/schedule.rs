//! The directions that give a sparse matrix, and where in their results each entry is.

/// One entry of the matrix, found at index `from` of a sweep's result.
#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub from: usize,
    pub entry: usize,
}

/// The sweeps of one mode. Each seeds all the columns, or rows, of one colour.
#[derive(Clone, Debug)]
pub struct Sweeps {
    pub colours: Vec<Option<usize>>,
    /// For each colour.
    reads: Vec<Vec<Read>>,
}

impl Sweeps {
    pub fn new(colours: Vec<Option<usize>>) -> Self {
        let count = colours.iter().flatten().max().map_or(0, |colour| colour + 1);
        Self { colours, reads: vec![Vec::new(); count] }
    }

    pub fn count(&self) -> usize {
        self.reads.len()
    }

    /// Records that the sweep which seeds `seeded` gives an entry.
    pub fn read(&mut self, seeded: usize, read: Read) {
        self.reads[self.colours[seeded].expect("whatever has an entry has a colour")].push(read);
    }

    /// Copies entries out of the results of the `N` sweeps that start at colour `first`.
    pub fn gather<const N: usize>(&self, first: usize, results: &[[f64; N]], entries: &mut [f64]) {
        for (direction, reads) in self.reads.iter().skip(first).take(N).enumerate() {
            for read in reads {
                entries[read.entry] = results[read.from][direction];
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub forward: Sweeps,
    pub reverse: Sweeps,
}

#[cfg(test)]
impl Schedule {
    /// Multiplies the matrix that has these `value`s by each direction, and compares what is gathered.
    pub fn assert_recovers(&self, structure: &super::structure::Structure, value: impl Fn(usize, usize) -> f64) {
        let places: Vec<_> =
            (0..structure.rows()).flat_map(|row| structure.row(row).iter().map(move |&column| (row, column))).collect();
        let mut entries = vec![0.0; places.len()];
        for (sweeps, is_forward) in [(&self.forward, true), (&self.reverse, false)] {
            for colour in 0..sweeps.count() {
                let mut results = vec![[0.0]; structure.rows().max(structure.columns)];
                for &(row, column) in &places {
                    let (seeded, result) = if is_forward { (column, row) } else { (row, column) };
                    results[result][0] += value(row, column) * f64::from(sweeps.colours[seeded] == Some(colour));
                }
                sweeps.gather(colour, &results, &mut entries);
            }
        }
        assert!(entries.into_iter().eq(places.into_iter().map(|(row, column)| value(row, column))), "{structure:?}");
    }
}
