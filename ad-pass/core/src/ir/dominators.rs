//! The dominator tree of a function's blocks.

use super::Block;
use cranelift_entity::SecondaryMap;

pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// A block's place in a preorder of the tree, and the number of blocks that it dominates.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    /// `order` is a reverse postorder, and `preds` follows it.
    pub fn new(order: &[Block], preds: &SecondaryMap<Block, Vec<Block>>) -> Self {
        let mut position = SecondaryMap::<Block, usize>::new();
        order.iter().enumerate().for_each(|(index, &block)| position[block] = index);
        const UNKNOWN: usize = usize::MAX;
        let mut parents = vec![UNKNOWN; order.len()];
        parents.iter_mut().take(1).for_each(|entry| *entry = 0);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &block) in order.iter().enumerate().skip(1) {
                // Latest first, so that a landing pad with thousands of predecessors is one walk up the tree.
                let known =
                    preds[block].iter().rev().map(|&pred| position[pred]).filter(|&pred| parents[pred] != UNKNOWN);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = parents[a] } else { b = parents[b] }
                    }
                    a
                });
                let common = common.expect("a predecessor comes earlier");
                changed |= std::mem::replace(&mut parents[index], common) != common;
            }
        }
        let mut sizes = vec![1u32; order.len()];
        (1..order.len()).rev().for_each(|index| sizes[parents[index]] += sizes[index]);
        let mut tree = Dominators { parent: SecondaryMap::new(), span: SecondaryMap::new() };
        let mut next_free = vec![1u32; order.len()];
        for (index, &block) in order.iter().enumerate() {
            let mut start = 0;
            if index > 0 {
                start = next_free[parents[index]];
                next_free[parents[index]] += sizes[index];
                tree.parent[block] = Some(order[parents[index]]);
            }
            next_free[index] = start + 1;
            tree.span[block] = (start, sizes[index]);
        }
        tree
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let ((start, size), (place, _)) = (self.span[above], self.span[below]);
        (start..start + size).contains(&place)
    }
}
