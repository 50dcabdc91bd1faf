//! The program's blocks. None is reused, so that an access after it was freed is always noticed.

use crate::datum::fault;
use crate::duals::Stored;
use std::cell::RefCell;
use std::collections::BTreeMap;

/// An access within this distance of a block is taken to be meant for it.
const MARGIN: u64 = 64;
/// New memory reads as NaN, or as a pointer that leads nowhere.
const UNWRITTEN: u8 = 0xff;

struct Block {
    size: u64,
    is_live: bool,
    _bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Memory {
    blocks: RefCell<BTreeMap<u64, Block>>,
    pub floats: RefCell<Stored>,
}

impl Memory {
    pub fn allocate(&self, size: u64, align: u64) -> u64 {
        let align = align.max(16);
        let mut bytes = vec![UNWRITTEN; (size + align + 2 * MARGIN) as usize];
        let start = (bytes.as_mut_ptr().expose_provenance() as u64 + MARGIN).next_multiple_of(align);
        self.blocks.borrow_mut().insert(start, Block { size, is_live: true, _bytes: bytes });
        start
    }

    /// Returns the block's size. Null is a block of none.
    pub fn free(&self, start: u64) -> u64 {
        let mut blocks = self.blocks.borrow_mut();
        match blocks.get_mut(&start).filter(|block| block.is_live) {
            Some(block) => {
                block.is_live = false;
                block.size
            }
            None if start == 0 => 0,
            None => fault("what is freed is no live block"),
        }
    }

    pub fn size_of(&self, start: u64) -> u64 {
        self.blocks.borrow().get(&start).map_or(0, |block| block.size)
    }

    pub fn live_blocks(&self) -> usize {
        self.blocks.borrow().values().filter(|block| block.is_live).count()
    }

    /// The support library's own memory is not known here, and passes.
    fn checked(&self, address: u64, size: u64) -> *mut u8 {
        if size > 0 {
            if !(1 << 12..1 << 47).contains(&address) {
                fault(format!("an access at {address:#x}"));
            }
            let blocks = self.blocks.borrow();
            let near = blocks.range(..=address + MARGIN).next_back();
            match near.filter(|&(start, block)| address < start + block.size + MARGIN) {
                Some((_, block)) if !block.is_live => fault("an access to a block that was freed"),
                Some((&start, block)) if address < start || address.saturating_add(size) > start + block.size => {
                    fault(format!(
                        "an access of {size} bytes at {} in a block of {}",
                        address as i64 - start as i64,
                        block.size
                    ))
                }
                _ => {}
            }
        }
        std::ptr::with_exposed_provenance_mut(address as usize)
    }

    /// # Safety
    /// The bytes are in a block of ours or of the support library, as for the three methods below.
    pub unsafe fn read(&self, address: u64, bytes: &mut [u8]) {
        unsafe { self.checked(address, bytes.len() as u64).copy_to(bytes.as_mut_ptr(), bytes.len()) }
    }

    pub unsafe fn write(&self, address: u64, bytes: &[u8]) {
        self.floats.borrow_mut().clear(address, bytes.len() as u64);
        unsafe { self.checked(address, bytes.len() as u64).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    pub unsafe fn copy(&self, to: u64, from: u64, size: u64) {
        self.floats.borrow_mut().copy(to, from, size);
        unsafe { self.checked(to, size).copy_from(self.checked(from, size), size as usize) }
    }

    pub unsafe fn fill(&self, to: u64, byte: u8, size: u64) {
        self.floats.borrow_mut().clear(to, size);
        unsafe { self.checked(to, size).write_bytes(byte, size as usize) }
    }
}
