//! Ranks instructions in a topological order in which each loop is contiguous.
//!
//! Running the lowest rank first makes diverged lanes meet again at their immediate post-dominator or sooner, and
//! still does when a path between leaves the kernel, as every bounds check's does.

use super::{Instruction, Operation};

pub fn rank(code: &mut [Instruction]) {
    let successors: Vec<_> = (0..code.len()).map(|index| successors(code, index)).collect();
    let mut predecessors = vec![Vec::new(); code.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(from));
    }
    let mut ranker = Ranker { is_unclaimed: vec![false; code.len()], code, predecessors, next: 0 };
    ranker.rank_region(&reverse_postorder(&successors));
}

fn successors(code: &[Instruction], index: usize) -> Vec<usize> {
    let mut targets = match &code[index].operation {
        Operation::Branch(target) => vec![*target],
        Operation::BranchIndexed { targets, .. } => targets.clone(),
        Operation::Return | Operation::Exit | Operation::Trap => Vec::new(),
        _ => return vec![index + 1],
    };
    targets.extend(code[index].guard.map(|_| index + 1));
    targets
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter())];
    while let Some((node, unexplored)) = path.last_mut() {
        match unexplored.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
            Some(&next) => path.push((next, successors[next].iter())),
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

struct Ranker<'a> {
    code: &'a mut [Instruction],
    predecessors: Vec<Vec<usize>>,
    is_unclaimed: Vec<bool>,
    next: u32,
}

impl Ranker<'_> {
    /// Ranks each strongly connected component: its head, then the rest as a region of its own.
    fn rank_region(&mut self, region: &[usize]) {
        for (head, rest) in self.components(region) {
            self.code[head].rank = self.next;
            self.next += 1;
            self.rank_region(&rest);
            self.code[head].repeat_rank = self.next;
            self.next += 1;
        }
    }

    /// The second pass of Kosaraju's algorithm. Like `region`, the results are in reverse postorder.
    fn components(&mut self, region: &[usize]) -> Vec<(usize, Vec<usize>)> {
        region.iter().for_each(|&node| self.is_unclaimed[node] = true);
        let mut components: Vec<(usize, Vec<usize>)> = Vec::new();
        let mut component_of = std::collections::HashMap::<usize, usize>::new();
        for &node in region {
            if !std::mem::take(&mut self.is_unclaimed[node]) {
                components[component_of[&node]].1.push(node);
                continue;
            }
            let mut pending = vec![node];
            while let Some(member) = pending.pop() {
                for &earlier in &self.predecessors[member] {
                    if std::mem::take(&mut self.is_unclaimed[earlier]) {
                        component_of.insert(earlier, components.len());
                        pending.push(earlier);
                    }
                }
            }
            components.push((node, Vec::new()));
        }
        components
    }
}
