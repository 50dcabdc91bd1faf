//! Calls and returns, and the device's `malloc`, `free` and `vprintf`.

use super::step::Step;
use super::warp::{Group, State};
use super::{Outcome, each};
use crate::card::address::CODE;
use crate::card::counters::Counter;
use crate::card::memory;
use crate::card::status::{HARDWARE_STACK_ERROR, ILLEGAL_ADDRESS, INVALID_PC};
use crate::ptx::{Call, Function, Operation};

/// The least that a call takes from the stack: its return address and a saved register pair.
const CALL_BYTES: usize = 16;

impl Step<'_, '_> {
    /// Returns the lanes that have entered a function.
    pub fn call(&mut self, call: &Call, lanes: u32) -> Outcome<u32> {
        let callees = *self.read(call.callee);
        let (mut unseen, mut entered) = (lanes, 0);
        while let Some(first) = each(unseen).next() {
            let callers = unseen & super::mask(|lane| callees[lane] == callees[first]);
            unseen &= !callers;
            let number = (callees[first] ^ CODE) as usize;
            let callee = self.block.launch.module.functions.get(number).filter(|callee| self.fits(call, callee));
            let Some(callee) = callee else {
                let cause = format!("a call of {:#x}, which is no function with these parameters", callees[first]);
                return Err(self.fault(first, INVALID_PC, &cause));
            };
            if callee.code.is_empty() && callee.name == "vprintf" {
                each(callers).try_for_each(|lane| self.print(call, lane))?;
            } else if callee.code.is_empty() {
                each(callers).try_for_each(|lane| self.use_heap(call, lane))?;
            } else {
                self.enter(call, number, callee, callers)?;
                entered |= callers;
            }
        }
        Ok(entered)
    }

    fn fits(&self, call: &Call, callee: &Function) -> bool {
        let passed = |&variable: &usize| self.function.variables[variable].extent.size;
        let declared = |&variable: &usize| callee.variables[variable].extent.size;
        let (arguments, result) = (call.arguments.iter().map(passed), call.result.as_ref().map(passed));
        match &*callee.name {
            "malloc" if callee.code.is_empty() => arguments.eq([8]) && result == Some(8),
            "free" if callee.code.is_empty() => arguments.eq([8]) && result.is_none(),
            "vprintf" if callee.code.is_empty() => arguments.eq([8, 8]) && result == Some(4),
            _ if callee.is_kernel => false,
            _ => arguments.eq(callee.parameters.iter().map(declared)) && result == callee.result.as_ref().map(declared),
        }
    }

    fn enter(&mut self, call: &Call, number: usize, callee: &Function, lanes: u32) -> Outcome {
        let frames = &self.warp.frames;
        let current = &frames[self.group.frame];
        let mut callers = std::iter::successors(Some(current), |frame| frame.caller.map(|(index, _)| &frames[index]));
        let recurses = callers.any(|frame| frame.function == number);
        let stack_bytes = current.stack_bytes + callee.local_bytes + if recurses { CALL_BYTES } else { 0 };
        if stack_bytes > self.block.launch.stack_bytes {
            return Err(self.fault(lanes.trailing_zeros() as usize, HARDWARE_STACK_ERROR, "the stack overflows"));
        }
        let index = self.warp.enter(number, callee, lanes, Some((self.group.frame, self.group.at)));
        let [outer, inner] = self.warp.frames.get_disjoint_mut([self.group.frame, index]).expect("a frame of its own");
        inner.stack_bytes = stack_bytes;
        for lane in each(lanes) {
            for (&argument, &parameter) in call.arguments.iter().zip(&callee.parameters) {
                inner.variable(callee, lane, parameter).copy_from_slice(outer.variable(self.function, lane, argument));
            }
        }
        Ok(())
    }

    pub fn give_result(&mut self, lanes: u32) {
        let Some((frame, at)) = self.frame().caller else { return self.warp.exit(lanes) };
        let [outer, inner] = self.warp.frames.get_disjoint_mut([frame, self.group.frame]).expect("a frame of its own");
        let caller = &self.block.launch.module.functions[outer.function];
        if let Operation::Call(call) = &caller.code[at].operation
            && let Some((to, from)) = call.result.zip(self.function.result)
        {
            for lane in each(lanes) {
                outer.variable(caller, lane, to).copy_from_slice(inner.variable(self.function, lane, from));
            }
        }
        inner.lanes &= !lanes;
        self.warp.park(Group { lanes, frame, at: at + 1, rank: caller.code[at + 1].rank, state: State::Ready });
    }

    /// Of the conversions, it knows only `%s`.
    fn print(&mut self, call: &Call, lane: usize) -> Outcome {
        let function = self.function;
        let [format, list] = [0, 1].map(|at| memory::load(self.frame().variable(function, lane, call.arguments[at])));
        for (index, piece) in (0..).zip(self.text_at(lane, format)?.split("%s")) {
            if index > 0 {
                let address = self.number_at(lane, list + 8 * (index - 1), 8)?;
                print!("{}", self.text_at(lane, address)?);
            }
            print!("{piece}");
        }
        Ok(())
    }

    fn text_at(&mut self, lane: usize, address: u64) -> Outcome<String> {
        let bytes = (address..).map(|at| Ok(self.number_at(lane, at, 1)? as u8)).take_while(|it| !matches!(it, Ok(0)));
        Ok(String::from_utf8_lossy(&bytes.collect::<Outcome<Vec<u8>>>()?).into_owned())
    }

    fn use_heap(&mut self, call: &Call, lane: usize) -> Outcome {
        let function = self.function;
        let argument = memory::load(self.frame().variable(function, lane, call.arguments[0]));
        let thread = self.warp.thread(lane) as usize;
        if let Some(result) = call.result {
            Counter::DeviceMallocs.add(1);
            let address = self.block.heap.allocate(self.block.memory, thread, argument as usize);
            memory::store(self.frame().variable(function, lane, result), address.unwrap_or(0));
        } else if argument != 0 {
            let freed = self.block.heap.free(self.block.memory, thread, argument);
            let refuse = |cause| self.fault(lane, ILLEGAL_ADDRESS, &format!("free of {argument:#x}: {cause}"));
            let size = freed.map_err(refuse)?;
            self.block.races.forget(argument, size);
        }
        Ok(())
    }
}
