//! A device's global memory.

use super::address::{self, ALLOCATION_SHIFT, DEVICE_SHIFT, Extent, GLOBAL};
use std::alloc::{Layout, alloc_zeroed};
use std::collections::VecDeque;

/// A byte of any state space. It is kept inverted, so that the host's lazy zero pages read as garbage.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Byte(u8);

impl From<u8> for Byte {
    fn from(value: u8) -> Self {
        Self(!value)
    }
}

pub const GARBAGE: u64 = u64::MAX;

#[inline]
pub fn load(bytes: &[Byte]) -> u64 {
    #[inline(always)]
    fn sized<const N: usize>(bytes: &[Byte]) -> u64 {
        let mut inverted = [u8::MAX; 8];
        inverted.iter_mut().zip(&bytes[..N]).for_each(|(to, from)| *to = from.0);
        !u64::from_le_bytes(inverted)
    }
    match bytes.len() {
        8 => sized::<8>(bytes),
        4 => sized::<4>(bytes),
        2 => sized::<2>(bytes),
        _ => sized::<1>(bytes),
    }
}

#[inline]
pub fn store(bytes: &mut [Byte], value: u64) {
    let value = value.to_le_bytes();
    match bytes.len() {
        8 => copy_in(bytes, &value),
        4 => copy_in(bytes, &value[..4]),
        _ => copy_in(bytes, &value),
    }
}

#[inline]
pub fn copy_in(to: &mut [Byte], from: &[u8]) {
    to.iter_mut().zip(from).for_each(|(to, from)| to.0 = !from);
}

pub fn copy_out(to: &mut [std::mem::MaybeUninit<u8>], from: &[Byte]) {
    to.iter_mut().zip(from).for_each(|(to, from)| _ = to.write(!from.0));
}

/// Unlike `vec!`, it survives a size that the host refuses.
fn untouched(size: usize) -> Option<Box<[Byte]>> {
    if size == 0 {
        return Some(Box::default());
    }
    let start = unsafe { alloc_zeroed(Layout::array::<Byte>(size).ok()?) };
    (!start.is_null()).then(|| unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start.cast(), size)) })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// From `cuMemAlloc`.
    Buffer,
    /// From a kernel's `malloc`.
    Heap,
    Variable,
    Constant,
}

pub struct Allocation {
    pub kind: Kind,
    pub bytes: Box<[Byte]>,
    align: usize,
}

pub struct Budget {
    pub used: usize,
    pub limit: usize,
}

pub struct Memory {
    device: usize,
    allocations: Vec<Option<Allocation>>,
    freed: VecDeque<usize>,
    pub total: Budget,
    pub heap: Budget,
}

/// A freed address stays invalid until this many others have been freed.
const QUARANTINE: usize = 1 << 16;
const HEAP_BYTES: usize = 8 << 20;

/// What `malloc` takes from the heap, with its own header.
pub fn heap_price(size: usize) -> usize {
    size.saturating_add(31) & !15
}

impl Memory {
    pub fn new(device: usize, limit: usize) -> Self {
        let (total, heap) = (Budget { used: 0, limit }, Budget { used: 0, limit: HEAP_BYTES });
        Self { device, allocations: Vec::new(), freed: VecDeque::new(), total, heap }
    }

    /// The budget that pays for an allocation, and the price.
    fn charge(&mut self, kind: Kind, size: usize) -> (&mut Budget, usize) {
        match kind {
            Kind::Heap => (&mut self.heap, heap_price(size)),
            _ => (&mut self.total, size.next_multiple_of(256)),
        }
    }

    pub fn allocate(&mut self, kind: Kind, Extent { size, align }: Extent) -> Option<u64> {
        if size.saturating_add(align) >> ALLOCATION_SHIFT != 0 {
            return None;
        }
        let (budget, price) = self.charge(kind, size);
        if budget.used + price > budget.limit {
            return None;
        }
        let bytes = untouched(size)?;
        let is_full = self.allocations.len() == 1 << (DEVICE_SHIFT - ALLOCATION_SHIFT);
        let index = if is_full || self.freed.len() > QUARANTINE {
            self.freed.pop_front()?
        } else {
            self.allocations.push(None);
            self.allocations.len() - 1
        };
        self.charge(kind, size).0.used += price;
        self.allocations[index] = Some(Allocation { kind, bytes, align });
        Some(GLOBAL | (self.device << DEVICE_SHIFT | index << ALLOCATION_SHIFT | align) as u64)
    }

    /// Frees the allocation that starts at `address`, and returns its size.
    pub fn free(&mut self, kind: Kind, address: u64) -> Result<usize, String> {
        let allocation = self.allocation(address)?;
        if allocation.kind != kind || offset(address) != allocation.align {
            return Err("not an address that the matching allocator returned".into());
        }
        let size = allocation.bytes.len();
        let index = address::field(address, ALLOCATION_SHIFT);
        self.allocations[index] = None;
        self.freed.push_back(index);
        let (budget, price) = self.charge(kind, size);
        budget.used -= price;
        Ok(size)
    }

    /// Frees everything, as the end of a context does.
    pub fn clear(&mut self) {
        let live = self.allocations.iter_mut().enumerate().filter_map(|(index, slot)| slot.take().map(|_| index));
        self.freed.extend(live);
        self.total.used = 0;
        self.heap = Budget { used: 0, limit: HEAP_BYTES };
    }

    #[inline]
    fn allocation(&mut self, address: u64) -> Result<&mut Allocation, &'static str> {
        match address::device(address) {
            None => Err("not an address of device memory"),
            Some(device) if device != self.device => Err("in the memory of another device"),
            Some(_) => match self.allocations.get_mut(address::field(address, ALLOCATION_SHIFT)) {
                Some(slot) => slot.as_mut().ok_or("in memory that was freed"),
                None => Err("in no allocation"),
            },
        }
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, size: usize) -> Result<(&mut [Byte], Kind), String> {
        let Allocation { kind, bytes, align } = self.allocation(address)?;
        let range = Extent { size: bytes.len(), align: *align }.range(offset(address), size)?;
        Ok((&mut bytes[range], *kind))
    }

    /// The allocation around `address`: its start and size.
    pub fn surroundings(&mut self, address: u64) -> Option<(u64, usize)> {
        self.bytes(address, 1).ok()?;
        let allocation = self.allocation(address).ok()?;
        Some((address - (offset(address) - allocation.align) as u64, allocation.bytes.len()))
    }
}

fn offset(address: u64) -> usize {
    (address & ((1 << ALLOCATION_SHIFT) - 1)) as usize
}
