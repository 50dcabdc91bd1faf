//! A warp's frames, and the order in which its diverged lanes run.

use super::step::Step;
use super::{Block, Launch, Outcome, each, mask};
use crate::card::counters::Counter;
use crate::card::memory::{self, Byte};
use crate::ptx::{Function, Lanes, Operand};
use std::cmp::Reverse;

/// Instructions that a warp runs before the next one has its turn.
const TURN: i64 = 500;

#[derive(Default)]
pub struct Frame {
    pub function: usize,
    pub registers: Vec<Lanes>,
    /// The variables of each lane in turn.
    pub memory: Vec<Byte>,
    /// The lanes that are in this call. With none, the frame is free.
    pub lanes: u32,
    /// The calling frame and instruction.
    pub caller: Option<(usize, usize)>,
    pub depth: usize,
    /// The stack that this call and its callers take.
    pub stack_bytes: usize,
}

impl Frame {
    #[inline]
    pub fn read<'a>(&'a self, function: &'a Function, operand: Operand) -> &'a Lanes {
        match operand {
            Operand::Register(register) => &self.registers[register],
            Operand::Constant(constant) => &function.constants[constant],
        }
    }

    #[inline]
    pub fn variable(&mut self, function: &Function, lane: usize, index: usize) -> &mut [Byte] {
        let variable = function.variables[index];
        &mut self.memory[lane * function.frame_bytes + variable.start..][..variable.extent.size]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    WaitsForLanes,
    WaitsForBlock,
}

/// Lanes that are at the same instruction of the same call.
#[derive(Clone, Copy)]
pub struct Group {
    pub lanes: u32,
    pub frame: usize,
    pub at: usize,
    pub rank: u32,
    pub state: State,
}

pub struct Warp {
    pub index: u32,
    pub live: u32,
    pub groups: Vec<Group>,
    pub frames: Vec<Frame>,
}

impl Warp {
    pub fn new(index: u32) -> Self {
        Self { index, live: 0, groups: Vec::new(), frames: Vec::new() }
    }

    pub fn thread(&self, lane: usize) -> u64 {
        u64::from(self.index) * 32 + lane as u64
    }

    pub fn start(&mut self, launch: &Launch, threads: u32) {
        let kernel = &launch.module.functions[launch.kernel];
        self.live = mask(|lane| self.thread(lane) < threads.into());
        let frame = self.enter(launch.kernel, kernel, self.live, None);
        for lane in each(self.live) {
            for (&parameter, argument) in kernel.parameters.iter().zip(&launch.arguments) {
                memory::copy_in(self.frames[frame].variable(kernel, lane, parameter), argument);
            }
        }
    }

    /// Starts `lanes` in a function, and returns their frame.
    pub fn enter(&mut self, number: usize, function: &Function, lanes: u32, caller: Option<(usize, usize)>) -> usize {
        let depth = caller.map_or(0, |(frame, _)| self.frames[frame].depth + 1);
        let index = self.frames.iter().position(|frame| frame.lanes == 0).unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() - 1
        });
        let frame = &mut self.frames[index];
        (frame.function, frame.lanes, frame.caller, frame.depth) = (number, lanes, caller, depth);
        frame.stack_bytes = function.local_bytes;
        if frame.registers.len() < function.registers {
            frame.registers = vec![[0; 32]; function.registers];
        }
        frame.memory.clear();
        frame.memory.resize(32 * function.frame_bytes, Byte::default());
        self.park(Group { lanes, frame: index, at: 0, rank: 0, state: State::Ready });
        index
    }

    /// Leaves a group to be run later, together with any other at its instruction.
    pub fn park(&mut self, group: Group) {
        if group.lanes == 0 {
            return;
        }
        let is_at_barrier = |group: &Group| group.state == State::WaitsForBlock;
        let place = |group: &Group| (group.frame, group.at, is_at_barrier(group));
        match self.groups.iter_mut().find(|other| place(other) == place(&group)) {
            Some(other) => {
                other.lanes |= group.lanes;
                other.state = if is_at_barrier(&group) { State::WaitsForBlock } else { State::Ready };
            }
            None => self.groups.push(group),
        }
    }

    pub fn exit(&mut self, lanes: u32) {
        self.live &= !lanes;
        self.frames.iter_mut().for_each(|frame| frame.lanes &= !lanes);
        for group in self.groups.iter_mut().filter(|group| group.state == State::WaitsForLanes) {
            group.state = State::Ready;
        }
    }

    /// Callees go first, so that their lanes rejoin those that didn't call.
    fn next_group(&mut self) -> Option<Group> {
        let ready = self.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (index, _) = ready.min_by_key(|(_, group)| (Reverse(self.frames[group.frame].depth), group.rank))?;
        Some(self.groups.swap_remove(index))
    }

    /// Returns whether any lane could run.
    pub fn take_turn(&mut self, block: &mut Block) -> Outcome<bool> {
        let (mut left, mut has_run) = (TURN, false);
        while left > 0
            && let Some(group) = self.next_group()
        {
            let function = &block.launch.module.functions[self.frames[group.frame].function];
            Step { block, warp: self, function, group }.run(&mut left)?;
            has_run = true;
        }
        Counter::WarpInstructions.add((TURN - left) as u64);
        Ok(has_run)
    }
}
