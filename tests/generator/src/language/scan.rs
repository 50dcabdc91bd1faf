//! A walk over a table of which only a few cells are active, by an index that wraps.

use super::random::pick;
use fastrand::Rng;

/// What the table's other cells hold.
pub const BACKGROUND: f64 = 0.0078125;

#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    bits: u32,
}

#[derive(Clone)]
pub struct Scan {
    /// The index's type.
    integer: Integer,
    start: u64,
    stride: u64,
    trips: u64,
    pub length: usize,
    /// The index is taken modulo the length. Otherwise one that is out of bounds is skipped.
    is_folded: bool,
    /// The index is computed from the loop's counter. Otherwise it is carried.
    is_derived: bool,
    /// The walk updates cells, and the chosen ones are read after it. Otherwise they are set before it, and it reads.
    pub writes: bool,
    pub chosen: [usize; 2],
}

impl Scan {
    pub fn random(rng: &mut Rng) -> Self {
        let (name, bits) = pick(rng, &[("u8", 8), ("u8", 8), ("i8", 8), ("u16", 16), ("u32", 32), ("usize", 64)]);
        let integer = Integer { name, bits };
        let (largest, odd) = (u64::MAX >> (64 - integer.bits), pick(rng, &[3, 3, 5, 7, 9, 11]));
        // The last two come back to the table after two steps, and after `odd` steps.
        let stride = pick(rng, &[odd, odd, odd, largest - odd + 1, largest / 2 + 1 + odd, (largest / odd + 1) | 1]);
        let start = if rng.u8(..4) == 0 { largest - rng.u64(..20) } else { rng.u64(..4) };
        let trips = if integer.bits == 16 && stride == odd { (1 << 16) / odd + 40 } else { rng.u64(100..300) };
        let (length, is_folded, is_derived) = (rng.usize(12..120), rng.u8(..5) == 0 && trips < 300, rng.u8(..4) == 0);
        let writes = rng.u8(..3) == 0;
        let mut scan = Self { integer, start, stride, trips, length, is_folded, is_derived, writes, chosen: [0; 2] };
        // A cell of the first pass would make the whole walk active, so prefer those that only a wrap reaches.
        let visits = scan.visits();
        let wrapped: Vec<_> = visits.iter().copied().filter(|&cell| cell as u64 % odd != start % odd).collect();
        let cells = if wrapped.is_empty() || rng.u8(..4) == 0 { visits } else { wrapped };
        if !cells.is_empty() {
            scan.chosen = [pick(rng, &cells), pick(rng, &cells)];
        }
        scan
    }

    /// The cells that the walk reaches, in order.
    pub fn visits(&self) -> Vec<usize> {
        let (name, unused_bits) = (self.integer.name, 64 - self.integer.bits);
        let cells = (0..self.trips).map(|trip| {
            let high = trip.wrapping_mul(self.stride).wrapping_add(self.start) << unused_bits;
            if name.starts_with('i') { (high as i64 >> unused_bits) as usize } else { (high >> unused_bits) as usize }
        });
        let folded = cells.map(|cell| if self.is_folded { cell % self.length } else { cell });
        folded.filter(|&cell| cell < self.length).collect()
    }

    /// A block that puts `value` into the table, and adds what it gets back to the variable `total`.
    pub fn source(&self, total: &str, value: &str) -> String {
        let Self {
            integer: Integer { name: integer, .. }, start, stride, trips, length, chosen: [first, second], ..
        } = self;
        let [start, stride] = [start, stride].map(|number| format!("{number}_u64 as {integer}"));
        let (before, visit, after) = if self.writes {
            (String::new(), "table[at] = 0.5 * table[at] + v;".to_owned(), format!("table[{first}] * table[{second}]"))
        } else {
            let before = format!(" table[{first}] = v; table[{second}] = 0.5 * v;");
            (before, "sum += table[at] * table[at];".to_owned(), "sum".to_owned())
        };
        let next = if self.is_derived {
            format!("((trip + 1) as {integer}).wrapping_mul({stride}).wrapping_add({start})")
        } else {
            format!("index.wrapping_add({stride})")
        };
        let guard = if self.is_folded {
            format!("let at = index as usize % {length};")
        } else {
            format!("let at = index as usize; if at < {length}")
        };
        format!(
            "{{
    let (v, mut sum, mut index) = ({value}, 0.0, {start});
    let mut table = [{BACKGROUND:?}; {length}];{before}
    for trip in 0..std::hint::black_box({trips}_usize) {{
        {guard} {{ {visit} }}
        index = {next};
    }}
    {total} += {after};
}}"
        )
    }
}
