//! Star colouring, which groups the columns of a symmetric matrix.
//!
//! Entry `(i, j)` can be read from row `i` if `j` is the only column of its colour there, and otherwise from row `j`.
//! So for two neighbours, at most one may see the other's colour more than once. That one is the *hub*.

use super::colouring::first_free;
use super::schedule::{Read, Schedule, Sweeps};
use super::structure::Structure;

/// `structure` is symmetric. Both halves read each value from the same place, so the result is exactly symmetric.
pub fn schedule(structure: &Structure) -> Schedule {
    let vertices = colour(structure);
    let mut forward = Sweeps::new(vertices.iter().map(|vertex| vertex.colour).collect());
    for row in 0..structure.rows() {
        for (entry, &column) in structure.entries(row).zip(structure.row(row)) {
            let (low, high) = (row.min(column), row.max(column));
            let (from, seeded) = if vertices[low].is_hub_of(&vertices[high]) { (high, low) } else { (low, high) };
            forward.read(seeded, Read { from, entry });
        }
    }
    Schedule { forward, reverse: Sweeps::new(Vec::new()) }
}

#[derive(Clone, Default)]
struct Vertex {
    colour: Option<usize>,
    seen: Vec<Seen>,
    /// The colours of this vertex's hubs, which no other neighbour may take.
    hubs: Vec<usize>,
}

/// One colour among the neighbours of a vertex.
#[derive(Clone, PartialEq)]
struct Seen {
    colour: usize,
    /// The neighbour that has it, if there is only one.
    only: Option<usize>,
}

impl Vertex {
    fn is_hub_of(&self, other: &Self) -> bool {
        other.colour.is_some_and(|colour| self.seen.contains(&Seen { colour, only: None }))
    }
}

/// Greedy, in time proportional to the entries times the colours, even where one row is dense.
fn colour(structure: &Structure) -> Vec<Vertex> {
    let mut vertices = vec![Vertex::default(); structure.rows()];
    let mut barred_for = Vec::new();
    for vertex in (0..structure.rows()).filter(|&vertex| !structure.row(vertex).is_empty()) {
        let neighbours = || structure.row(vertex).iter().copied().filter(|&other| other != vertex);
        let leaves: Vec<_> = neighbours().filter(|&other| vertices[vertex].is_hub_of(&vertices[other])).collect();
        for other in neighbours().map(|other| &vertices[other]).filter(|other| other.colour.is_some()) {
            other.hubs.iter().chain(&other.colour).for_each(|&colour| barred_for[colour] = vertex);
        }
        for &leaf in &leaves {
            vertices[leaf].seen.iter().for_each(|seen| barred_for[seen.colour] = vertex);
        }

        let colour = first_free(&mut barred_for, vertex);
        vertices[vertex].colour = Some(colour);
        leaves.iter().for_each(|&leaf| vertices[leaf].hubs.push(colour));
        for other in neighbours() {
            let Vertex { colour: hub, seen, .. } = &mut vertices[other];
            let Some(Seen { only, .. }) = seen.iter_mut().find(|seen| seen.colour == colour) else {
                seen.push(Seen { colour, only: Some(vertex) });
                continue;
            };
            let (hub, first) = (*hub, only.take());
            first.into_iter().chain([vertex]).for_each(|leaf| vertices[leaf].hubs.extend(hub));
        }
    }
    vertices
}

#[cfg(test)]
mod tests {
    use super::{Structure, schedule};

    fn sweeps(structure: &Structure) -> usize {
        let schedule = schedule(structure);
        schedule.assert_recovers(structure, |i, j| (i.min(j) * 1000 + i.max(j) + 1) as f64);
        schedule.forward.count()
    }

    #[test]
    fn symmetry_keeps_an_arrow_cheap() {
        let square = |has: fn(usize, usize) -> bool| sweeps(&Structure::from_fn(50, 50, has));
        assert_eq!(square(|i, j| i == j), 1);
        assert_eq!(square(|i, j| i.abs_diff(j) <= 1), 3);
        assert_eq!(square(|i, j| i == j || i.min(j) == 0), 2);
        assert_eq!(square(|i, j| i == j || i.max(j) == 49), 2);
        assert_eq!(square(|i, j| i.abs_diff(j) <= 1 || i.max(j) == 49), 4);
    }

    #[test]
    fn every_entry_of_a_random_symmetric_matrix_is_recovered() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..1000 {
            let (size, density) = (random.usize(..25), random.f64() / 4.0);
            let half = Structure::from_fn(size, size, |_, _| random.f64() < density);
            sweeps(&half.union(&half.transposed()));
        }
    }
}
