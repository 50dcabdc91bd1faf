//! The work that a card has been given, and which of it has failed.

use std::collections::HashMap;
use std::mem::offset_of;
use std::ops::{Deref, Range};
use std::sync::{MutexGuard, PoisonError};

use zymase_abi::gpu::Status;

use super::bindings::STREAM;
use super::card::{Card, STATUS_BYTES};
use super::load::Loaded;
#[cfg(feature = "ndarray")]
use super::{bindings, libraries::Started};
use crate::parallel::gpu::Error;

/// The status ends with the length of its text, and whether it is set.
const FLAG_BYTES: usize = STATUS_BYTES - offset_of!(Status, length);
const _: () = assert!(offset_of!(Status, text) == 0 && FLAG_BYTES == size_of::<[u32; 2]>());
const _: () = assert!(STATUS_BYTES - offset_of!(Status, wanted) == size_of::<[usize; 4]>());

#[derive(Default)]
pub struct State {
    /// By the address of their PTX.
    pub kernels: HashMap<usize, Loaded>,
    /// Once it has been asked for, whether the library has started.
    #[cfg(feature = "ndarray")]
    pub blas: Option<Option<&'static Started<bindings::Blas>>>,
    #[cfg(feature = "linalg")]
    pub solver: Option<Option<&'static Started<bindings::Solver>>>,
    /// The launches since the status was last read. They count from 1.
    unchecked: Range<u64>,
    failures: Vec<Failure>,
}

/// The launches whose results cannot be trusted, and why.
struct Failure {
    launches: Range<u64>,
    error: Error,
}

impl State {
    pub fn new() -> Self {
        Self { unchecked: 1..1, ..Self::default() }
    }
}

/// A card that is locked, and current on this thread. All its work goes to the default stream, in order.
pub struct Queue {
    pub card: &'static Card,
    pub state: MutexGuard<'static, State>,
}

impl Card {
    pub fn queue(&'static self) -> Result<Queue, Error> {
        self.make_current()?;
        Ok(Queue { card: self, state: self.state.lock().unwrap_or_else(PoisonError::into_inner) })
    }
}

impl Deref for Queue {
    type Target = Card;

    fn deref(&self) -> &Card {
        self.card
    }
}

impl Queue {
    /// The number of a launch that is about to be made.
    pub fn begin_launch(&mut self) -> u64 {
        self.state.unchecked.end += 1;
        self.state.unchecked.end - 1
    }

    /// What a launch has written is of no use if that or an earlier one failed, even once the error has been reported.
    pub fn require_sound(&self, launch: u64) -> Result<(), Error> {
        let failure = self.state.failures.iter().find(|failure| failure.launches.contains(&launch));
        failure.map_or(Ok(()), |Failure { error, .. }| {
            Err(Error::Kernel(format!("a buffer has no contents, since earlier {error}")))
        })
    }

    pub fn is_checked(&self) -> bool {
        self.state.unchecked.is_empty()
    }

    /// Waits for the card.
    pub fn copy_to_host(&self, to: &mut [u8], from: u64) -> Result<(), Error> {
        // SAFETY: the driver checks the range on the card.
        unsafe { self.driver.cuMemcpyDtoH_v2(to.as_mut_ptr(), from, to.len()) }
            .map_err(|error| self.failure("finish its work", error))
    }

    /// One copy fetches the numbers, and whether any kernel has failed.
    pub fn read_report(&mut self, bytes: usize) -> Result<Vec<u8>, Error> {
        let mut flag = vec![0; FLAG_BYTES + bytes];
        self.copy_to_host(&mut flag, self.report() - FLAG_BYTES as u64)?;
        let report = flag.split_off(FLAG_BYTES);
        let [length, has_failed]: [u32; 2] = bytemuck::pod_read_unaligned(&flag);
        let end = self.state.unchecked.end;
        let launches = std::mem::replace(&mut self.state.unchecked, end..end);
        if has_failed == 0 {
            return Ok(report);
        }
        let mut text = vec![0; length as usize];
        self.copy_to_host(&mut text, self.status)?;
        self.clear(self.status, STATUS_BYTES)?;
        let error = Error::Kernel(String::from_utf8_lossy(&text).into_owned());
        self.state.failures.push(Failure { launches, error: error.clone() });
        Err(error)
    }

    /// Waits for the card. Returns the room that threads have asked for, unless none has or a kernel has failed.
    pub fn take_wanted(&self) -> Result<Option<[usize; 3]>, Error> {
        let (mut words, address) = ([0_usize; 4], self.status + offset_of!(Status, wanted) as u64);
        self.copy_to_host(bytemuck::bytes_of_mut(&mut words), address)?;
        let [wanted @ .., flag] = words;
        if wanted == [0; 3] {
            return Ok(None);
        }
        self.clear(address, size_of_val(&wanted))?;
        Ok((flag == 0).then_some(wanted))
    }

    pub fn clear(&self, address: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: the callers own the range.
        unsafe { self.driver.cuMemsetD8Async(address, 0, bytes, STREAM) }
            .map_err(|error| self.failure("clear memory", error))
    }
}
