//! Runs a group of lanes until it splits, waits or may meet another.

use super::warp::{Frame, Group, State, Warp};
use super::{Block, Fault, Outcome, coordinates, each, mask};
use crate::card::address::FRAME_SHIFT;
use crate::card::status::{Error, INVALID_PC, LAUNCH_FAILED};
use crate::ptx::{Function, Lanes, Operand, Operation, Register, Special};

pub struct Step<'a, 'b> {
    pub block: &'a mut Block<'b>,
    pub warp: &'a mut Warp,
    pub function: &'b Function,
    pub group: Group,
}

impl Step<'_, '_> {
    /// Subtracts the instructions that it runs from `left`.
    pub fn run(&mut self, left: &mut i64) -> Outcome {
        let code = &self.function.code;
        loop {
            let instruction = &code[self.group.at];
            *left -= i64::from(instruction.is_counted);
            let lanes = match instruction.guard {
                None => self.group.lanes,
                Some((predicate, wanted)) => {
                    let values = self.read(Operand::Register(predicate));
                    let holds = mask(|lane| values[lane] & 1 == 1);
                    self.group.lanes & if wanted { holds } else { !holds }
                }
            };
            let mut next = self.group.at + 1;
            match instruction.operation {
                _ if lanes == 0 => {}
                Operation::Branch(target) if lanes == self.group.lanes => next = target,
                ref operation => self.group.lanes &= !self.execute(operation, lanes)?,
            }
            if self.group.lanes == 0 {
                return Ok(());
            }
            let may_meet = !self.warp.groups.is_empty() && (code[next].is_labelled || instruction.guard.is_some());
            if may_meet || *left <= 0 {
                self.send(self.group.lanes, next);
                return Ok(());
            }
            self.group.at = next;
        }
    }

    /// Returns the lanes that don't go on to the next instruction.
    #[inline]
    fn execute(&mut self, operation: &Operation, lanes: u32) -> Outcome<u32> {
        match operation {
            Operation::Compute { to, from, apply } => {
                let values = apply(&[self.read(from[0]), self.read(from[1]), self.read(from[2]), self.read(from[3])]);
                self.write(*to, lanes, &values);
            }
            Operation::Special { to, value } => self.write(*to, lanes, &self.special(*value, lanes)),
            Operation::Load { to, place } => self.load(to, place, lanes)?,
            Operation::Store { from, place } => self.store(from, place, lanes)?,
            Operation::Atomic(atomic) => self.atomic(atomic, lanes)?,
            Operation::Collective(collective) => return self.collective(collective, lanes),
            Operation::Call(call) => return self.call(call, lanes),
            Operation::Nothing => {}
            _ => return self.leave(operation, lanes).map(|()| lanes),
        }
        Ok(0)
    }

    fn leave(&mut self, operation: &Operation, lanes: u32) -> Outcome {
        match operation {
            Operation::Branch(target) => self.send(lanes, *target),
            Operation::BranchIndexed { index, targets } => {
                for lane in each(lanes) {
                    let target = targets.get(self.read(*index)[lane] as u32 as usize);
                    let target = target.ok_or_else(|| self.fault(lane, INVALID_PC, "a branch beyond its table"))?;
                    self.send(1 << lane, *target);
                }
            }
            Operation::Barrier(_) => self.wait(lanes, State::WaitsForBlock),
            Operation::Return => self.give_result(lanes),
            Operation::Exit => self.warp.exit(lanes),
            _ => return Err(self.fault(lanes.trailing_zeros() as usize, LAUNCH_FAILED, "trap")),
        }
        Ok(())
    }

    fn send(&mut self, lanes: u32, to: usize) {
        let (from, target) = (&self.function.code[self.group.at], &self.function.code[to]);
        let rank = if target.rank <= from.rank { target.repeat_rank } else { target.rank };
        self.warp.park(Group { lanes, frame: self.group.frame, at: to, rank, state: State::Ready });
    }

    pub fn wait(&mut self, lanes: u32, state: State) {
        self.warp.park(Group { lanes, state, rank: self.function.code[self.group.at].rank, ..self.group });
    }

    #[inline]
    pub fn frame(&mut self) -> &mut Frame {
        &mut self.warp.frames[self.group.frame]
    }

    #[inline]
    pub fn read(&self, operand: Operand) -> &Lanes {
        self.warp.frames[self.group.frame].read(self.function, operand)
    }

    #[inline]
    pub fn write(&mut self, register: Register, lanes: u32, values: &Lanes) {
        let register = &mut self.frame().registers[register];
        if lanes == u32::MAX {
            *register = *values;
        } else {
            each(lanes).for_each(|lane| register[lane] = values[lane]);
        }
    }

    fn special(&self, value: Special, lanes: u32) -> Lanes {
        let launch = self.block.launch;
        [match value {
            Special::Thread(axis) => {
                return std::array::from_fn(|lane| coordinates(self.warp.thread(lane), launch.block_size)[axis]);
            }
            Special::BlockSize(axis) => launch.block_size[axis].into(),
            Special::Block(axis) => coordinates(self.block.number, launch.grid_size)[axis],
            Special::GridSize(axis) => launch.grid_size[axis].into(),
            Special::Warp => self.warp.index.into(),
            Special::Multiprocessor => self.block.number % u64::from(launch.multiprocessors),
            Special::Multiprocessors => launch.multiprocessors.into(),
            Special::DynamicSharedBytes => launch.dynamic_shared_bytes as u64,
            Special::ActiveMask => lanes.into(),
            Special::Frame => (self.group.frame as u64 + 1) << FRAME_SHIFT,
        }; 32]
    }

    pub fn fault(&self, lane: usize, error: Error, cause: &str) -> Box<Fault> {
        self.block.fault(self.warp, &self.group, lane, error, cause)
    }
}
