//! Gives control flow the shape that the reverse sweep needs. Leaving dead ends aside:
//!
//! - A loop is entered by a jump from its preheader, and has one latch, which is also its only way out.
//! - Every other edge from a block that has a choice leads to a block with no parameters and no other predecessor.
//!
//! The input is reducible and returns from one block. A value leaves a loop only as the argument of an edge.

use super::cfg::{Cfg, Loop};
use super::*;
use rustc_hash::FxHashSet;

pub fn normalize(function: &mut Function) {
    share_exits(function);
    let cfg = Cfg::new(function);
    let mut members: Vec<Vec<Block>> = cfg.loops.values().map(|data| data.blocks.clone()).collect();
    let mut fresh = FxHashSet::<Block>::default();
    for (current, data) in cfg.loops.iter() {
        let first_new = function.blocks.len();
        let is_live = |block: Block| fresh.contains(&block) || !cfg.is_dead_end(block);
        let inside = merge_ways_out(function, data.header, &members[index(current)], is_live);
        let added: Vec<Block> = function.blocks.keys().skip(first_new).collect();
        fresh.extend(&added);
        members[index(current)].extend(inside);
        for outer in cfg.loops_around(data.header).skip(1) {
            members[index(outer)].extend(&added);
        }
    }
    add_preheaders(function);
    split_edges(function);
    super::unswitch::remove_idle_variables(function);
}

/// Sends exits past blocks that only pass values on, so that those which meet again are one exit.
fn share_exits(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in cfg.order.iter().filter(|&&block| cfg.depth(block) > 0) {
        for number in 0..function.blocks[block].exit.edges.len() {
            loop {
                let edge = &function.blocks[block].exit.edges[number];
                let BlockData { params, insts, exit, .. } = &function.blocks[edge.to];
                let [onward] = &exit.edges[..] else { break };
                let is_exit = !cfg.is_dead_end(edge.to)
                    && cfg.depth(edge.to) < cfg.depth(block)
                    && cfg.loop_with_header(edge.to).is_none();
                // Where the block dominates the next, its parameters may be used further on.
                if !is_exit
                    || !insts.is_empty()
                    || cfg.dominators.dominates(edge.to, onward.to)
                    || cfg.loop_with_header(onward.to).is_some()
                {
                    break;
                }
                let passed =
                    |arg: &Value| params.iter().position(|param| param == arg).map_or(*arg, |index| edge.args[index]);
                function.blocks[block].exit.edges[number] =
                    Edge { to: onward.to, args: onward.args.iter().map(passed).collect() };
            }
        }
    }
}

fn index(of: Loop) -> usize {
    of.as_u32() as usize
}

/// Sends all back edges and exits through one new latch, which it returns, unless the loop has that shape already.
/// The latch is told whether to repeat, which exit to take, and the arguments of every target.
fn merge_ways_out(
    function: &mut Function,
    header: Block,
    blocks: &[Block],
    is_live: impl Fn(Block) -> bool,
) -> Option<Block> {
    let inside: FxHashSet<Block> = blocks.iter().copied().collect();
    let mut ways: Vec<(Block, usize)> = Vec::new();
    let mut targets = vec![header];
    for &block in blocks {
        for (number, edge) in function.blocks[block].exit.edges.iter().enumerate() {
            if edge.to == header || (is_live(edge.to) && !inside.contains(&edge.to)) {
                ways.push((block, number));
                if !targets.contains(&edge.to) {
                    targets.push(edge.to);
                }
            }
        }
    }
    if let [(first, _), (second, _)] = ways[..]
        && first == second
        && function.blocks[first].exit.kind == ExitKind::Branch
    {
        let number = function.blocks[first].exit.edges.iter().position(|edge| edge.to != header)?;
        give_own_block(function, first, number);
        return None;
    }

    let (latch, exit) = (function.new_block(), function.new_block());
    let repeat = function.add_param(latch, Type::BOOL);
    let choice = function.add_param(latch, Type::Int(32));
    let carried: Vec<Vec<Value>> = targets.iter().map(|&target| copy_params(function, target, latch)).collect();
    for (block, number) in ways {
        let old = function.blocks[block].exit.edges[number].clone();
        let target = targets.iter().position(|&target| target == old.to).expect("it was listed");
        let chosen = target.saturating_sub(1) as i128;
        let mut args = vec![function.int(Type::BOOL, (target == 0).into()), function.int(Type::Int(32), chosen)];
        for (other, params) in carried.iter().enumerate() {
            if other == target {
                args.extend(&old.args);
            } else {
                args.extend(params.iter().map(|&param| function.constant(function.ty(param), Constant::Undefined)));
            }
        }
        function.blocks[block].exit.edges[number] = Edge { to: latch, args };
    }
    let mut leaving = vec![choice];
    leaving.extend(carried[1..].iter().flatten());
    let again = Edge { to: header, args: carried[0].clone() };
    function.blocks[latch].exit = Exit::branch(repeat, again, Edge { to: exit, args: leaving });
    let choice = function.add_param(exit, Type::Int(32));
    let mut edges: Vec<Edge> =
        targets[1..].iter().map(|&to| Edge { to, args: copy_params(function, to, exit) }).collect();
    function.blocks[exit].exit =
        if edges.len() == 1 { Exit::jump(edges[0].to, edges.remove(0).args) } else { Exit::choose(choice, edges) };
    Some(latch)
}

fn copy_params(function: &mut Function, from: Block, to: Block) -> Vec<Value> {
    let types: Vec<Type> = function.blocks[from].params.iter().map(|&param| function.ty(param)).collect();
    types.into_iter().map(|ty| function.add_param(to, ty)).collect()
}

/// Puts a block on the edge that takes its arguments and passes them on.
fn give_own_block(function: &mut Function, from: Block, number: usize) {
    let between = function.new_block();
    let to = std::mem::replace(&mut function.blocks[from].exit.edges[number].to, between);
    let args = copy_params(function, to, between);
    function.blocks[between].exit = Exit::jump(to, args);
}

fn add_preheaders(function: &mut Function) {
    let cfg = Cfg::new(function);
    for (current, data) in cfg.loops.iter() {
        let entries: Vec<Block> =
            cfg.preds[data.header].iter().copied().filter(|&pred| !cfg.contains(current, pred)).collect();
        if entries.len() == 1 {
            continue;
        }
        let preheader = function.new_block();
        let args = copy_params(function, data.header, preheader);
        function.blocks[preheader].exit = Exit::jump(data.header, args);
        for entry in entries {
            function.edge_mut(entry, data.header).to = preheader;
        }
    }
}

fn split_edges(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        let edges = &function.blocks[block].exit.edges;
        let is_latch = edges.iter().any(|edge| !cfg.is_dead_end(edge.to) && cfg.dominators.dominates(edge.to, block));
        if edges.len() < 2 || is_latch {
            continue;
        }
        for number in 0..edges.len() {
            let to = function.blocks[block].exit.edges[number].to;
            if !cfg.is_dead_end(to) && (cfg.preds[to].len() > 1 || !function.blocks[to].params.is_empty()) {
                let between = function.new_block();
                let old = std::mem::replace(&mut function.blocks[block].exit.edges[number], Edge::to(between));
                function.blocks[between].exit = Exit::jump(to, old.args);
            }
        }
    }
}
