//! Loads, stores and atomics, each checked against its allocation or variable.

use super::global;
use super::shared::Access;
use super::step::Step;
use super::{Fault, Outcome, coordinates, each};
use crate::card::address::{self, FRAME_SHIFT, GLOBAL, LOCAL, SHARED, VARIABLE_SHIFT};
use crate::card::counters::Counter;
use crate::card::memory::{self, Byte, Kind};
use crate::card::status::{Error, ILLEGAL_ADDRESS, INVALID_ADDRESS_SPACE, LAUNCH_FAILED, MISALIGNED_ADDRESS};
use crate::ptx::{Atomic, Operand, Place, Register, Space};

/// One lane's access.
#[derive(Clone, Copy)]
struct Request {
    lane: usize,
    space: Space,
    /// Generic.
    address: u64,
    size: usize,
    writes: bool,
}

impl Step<'_, '_> {
    pub fn load(&mut self, to: &[Register], place: &Place, lanes: u32) -> Outcome {
        let size = place.element.bytes();
        if let &[register] = to
            && let Some((bytes, starts)) = self.common_object(place, lanes, false)
        {
            let mut values = [0; 32];
            each(lanes).for_each(|lane| values[lane] = memory::load(&bytes[starts[lane]..][..size]));
            self.watch_common(place, lanes, false)?;
            self.write(register, lanes, &values.map(|value| place.element.extend(value)));
            return Ok(());
        }
        for lane in each(lanes) {
            let request = self.request(place, lane, to.len(), false)?;
            for (index, &register) in to.iter().enumerate() {
                let value = self.with_bytes(request, |bytes| memory::load(&bytes[index * size..][..size]))?;
                self.frame().registers[register][lane] = place.element.extend(value);
            }
            let in_shared = if place.is_ordered { Access::Atomic } else { Access::Read };
            self.watch(request, in_shared, global::Access { writes: false, is_ordered: place.is_ordered })?;
        }
        Ok(())
    }

    pub fn store(&mut self, from: &[Operand], place: &Place, lanes: u32) -> Outcome {
        let size = place.element.bytes();
        if let &[operand] = from
            && let values = *self.read(operand)
            && let Some((bytes, starts)) = self.common_object(place, lanes, true)
        {
            each(lanes).for_each(|lane| memory::store(&mut bytes[starts[lane]..][..size], values[lane]));
            return self.watch_common(place, lanes, true);
        }
        for lane in each(lanes) {
            let request = self.request(place, lane, from.len(), true)?;
            let mut access = Access::Rewrite;
            for (index, &operand) in from.iter().enumerate() {
                let value = place.element.truncate(self.read(operand)[lane]);
                self.with_bytes(request, |bytes| {
                    let bytes = &mut bytes[index * size..][..size];
                    if memory::load(bytes) != value {
                        access = Access::Write;
                    }
                    memory::store(bytes, value);
                })?;
            }
            let in_shared = if place.is_ordered { Access::Atomic } else { access };
            self.watch(request, in_shared, global::Access { writes: true, is_ordered: place.is_ordered })?;
        }
        Ok(())
    }

    pub fn atomic(&mut self, atomic: &Atomic, lanes: u32) -> Outcome {
        for lane in each(lanes) {
            let request = self.request(&atomic.place, lane, 1, true)?;
            let (counter, update) = match address::window(request.address) {
                LOCAL => return Err(self.refuse(request, INVALID_ADDRESS_SPACE, "an atomic on local memory")),
                SHARED => (Counter::SharedAtomics, &atomic.in_shared),
                _ => (Counter::GlobalAtomics, &atomic.in_global),
            };
            counter.add(1);
            let [a, b] = atomic.from.map(|operand| self.read(operand)[lane]);
            self.frame().registers[atomic.to][lane] = self.with_bytes(request, |bytes| {
                let old = memory::load(bytes);
                memory::store(bytes, update(old, a, b));
                old
            })?;
            // LLVM starts its compare-and-swap loops with a plain load.
            let in_shared = if atomic.is_compare_and_swap { Access::Read } else { Access::Atomic };
            self.watch(request, in_shared, global::Access { writes: !atomic.is_compare_and_swap, is_ordered: true })?;
        }
        Ok(())
    }

    pub fn number_at(&mut self, lane: usize, address: u64, size: usize) -> Outcome<u64> {
        self.with_bytes(Request { lane, space: Space::Generic, address, size, writes: false }, |it| memory::load(it))
    }

    /// The common case, checked once for all lanes: valid scalar accesses to one allocation or local variable.
    /// Returns memory, and where each lane's bytes start in it.
    #[inline(always)]
    fn common_object(&mut self, place: &Place, lanes: u32, writes: bool) -> Option<(&mut [Byte], [usize; 32])> {
        let bases = self.read(place.base);
        let first = lanes.trailing_zeros() as usize;
        let (mut lowest, mut highest, mut differing) = (bases[first], bases[first], 0);
        for base in each(lanes).map(|lane| bases[lane]) {
            (lowest, highest, differing) = (lowest.min(base), highest.max(base), differing | (base ^ bases[first]));
        }
        let starts = bases.map(|base| base.wrapping_sub(lowest) as usize);
        let one = self.request(place, first, 1, writes).ok()?;
        let (address, size) = (one.address.wrapping_sub(starts[first] as u64), (highest - lowest) as usize);
        let window = address::window(one.address);
        if window == SHARED || window != address::window(address) || differing & (one.size as u64 - 1) != 0 {
            return None;
        }
        let all = Request { address, size: size.checked_add(one.size)?, ..one };
        if window != LOCAL {
            return Some((self.bytes(all).ok()?, starts));
        }
        self.bytes(all).ok()?;
        let frame = &mut self.warp.frames[address::field(address, FRAME_SHIFT) - 1];
        let function = &self.block.launch.module.functions[frame.function];
        let variable = function.variables[address::field(address, VARIABLE_SHIFT)];
        let memory = &mut frame.memory[variable.start + address::field(address, 0) - variable.extent.align..];
        let starts = std::array::from_fn(|lane| starts[lane].wrapping_add(lane * function.frame_bytes));
        (lanes & !frame.lanes == 0).then_some((memory, starts))
    }

    #[inline(always)]
    fn request(&self, place: &Place, lane: usize, count: usize, writes: bool) -> Outcome<Request> {
        let (space, size) = (place.space, place.element.bytes() * count);
        let address = self.read(place.base)[lane].wrapping_add(place.offset).wrapping_add(space.base());
        let request = Request { lane, space, address, size, writes };
        let window = address::window(address);
        let is_in_space = match space {
            Space::Generic => true,
            Space::Global | Space::Constant => window != SHARED && window != LOCAL,
            Space::Shared | Space::Local => window == space.base(),
        };
        if !is_in_space {
            Err(self.refuse(request, ILLEGAL_ADDRESS, "not in the instruction's state space"))
        } else if address & (size as u64 - 1) != 0 && [GLOBAL, SHARED, LOCAL].contains(&window) {
            Err(self.refuse(request, MISALIGNED_ADDRESS, "misaligned"))
        } else {
            Ok(request)
        }
    }

    #[inline(always)]
    fn with_bytes<T>(&mut self, request: Request, action: impl FnOnce(&mut [Byte]) -> T) -> Outcome<T> {
        match self.bytes(request) {
            Ok(bytes) => Ok(action(bytes)),
            Err(cause) => Err(self.refuse(request, ILLEGAL_ADDRESS, &cause)),
        }
    }

    #[inline(always)]
    fn bytes(&mut self, Request { lane, space, address, size, writes }: Request) -> Result<&mut [Byte], String> {
        match address::window(address) {
            SHARED => self.block.shared.bytes(address, size),
            LOCAL => {
                let frame = self.warp.frames.get_mut(address::field(address, FRAME_SHIFT).wrapping_sub(1));
                let frame = frame.filter(|frame| frame.lanes >> lane & 1 == 1).ok_or("in no frame of this thread")?;
                let function = &self.block.launch.module.functions[frame.function];
                let index = address::field(address, VARIABLE_SHIFT);
                let extent = function.variables.get(index).ok_or("in no local variable")?.extent;
                Ok(&mut frame.variable(function, lane, index)[extent.range(address::field(address, 0), size)?])
            }
            _ => match self.block.memory.bytes(address, size)? {
                (_, Kind::Constant) if writes => Err("in constant memory".into()),
                (_, kind) if space != Space::Generic && (kind == Kind::Constant) != (space == Space::Constant) => {
                    Err("not in the instruction's state space".into())
                }
                (bytes, _) => Ok(bytes),
            },
        }
    }

    /// Looks for races among the accesses that `common_object` has passed.
    #[inline(always)]
    fn watch_common(&mut self, place: &Place, mut lanes: u32, writes: bool) -> Outcome {
        let (bases, first) = (self.read(place.base), lanes.trailing_zeros() as usize);
        if place.space == Space::Local || address::window(bases[first].wrapping_add(place.offset)) != GLOBAL {
            return Ok(());
        }
        // Of the lanes that read one address, only two would be remembered.
        if !writes && each(lanes).all(|lane| bases[lane] == bases[first]) {
            lanes = 1 << first | 1 << lanes.ilog2();
        }
        let access = global::Access { writes, is_ordered: place.is_ordered };
        each(lanes).try_for_each(|lane| self.watch_global(self.request(place, lane, 1, writes)?, access))
    }

    #[inline(always)]
    fn watch(&mut self, request: Request, in_shared: Access, in_global: global::Access) -> Outcome {
        match address::window(request.address) {
            SHARED => self.watch_shared(request, in_shared),
            GLOBAL => self.watch_global(request, in_global),
            _ => Ok(()),
        }
    }

    fn watch_global(&mut self, request: Request, access: global::Access) -> Outcome {
        let (block, line) = (&mut *self.block, self.function.code[self.group.at].line);
        let touch = block.clock.touch(block.number, self.warp.thread(request.lane), line);
        let Some((earlier, rival)) = block.races.record(request.address, request.size, access, touch, &block.clock)
        else {
            return Ok(());
        };
        let cause = format!(
            "a race with the {} at PTX line {} by block {:?}, thread {:?}",
            earlier.name(),
            rival.line,
            coordinates(rival.block.into(), block.launch.grid_size),
            coordinates(rival.thread.into(), block.launch.block_size),
        );
        Err(self.refuse(request, LAUNCH_FAILED, &cause))
    }

    #[inline(always)]
    fn watch_shared(&mut self, request: Request, access: Access) -> Outcome {
        match self.block.shared.record(request.address, request.size, self.warp.index, access) {
            None => Ok(()),
            Some(rival) => Err(self.refuse(request, LAUNCH_FAILED, &format!("a race with warp {rival}: no barrier"))),
        }
    }

    #[cold]
    fn refuse(&self, Request { lane, address, size, writes, .. }: Request, error: Error, cause: &str) -> Box<Fault> {
        let action = if writes { "write" } else { "read" };
        let space = match address::window(address) {
            SHARED => "shared",
            LOCAL => "local",
            _ => "global",
        };
        self.fault(lane, error, &format!("{action} of {size} bytes at {space} address {address:#x}: {cause}"))
    }
}
