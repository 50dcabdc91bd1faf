//! A cell for each four bytes of the program's memory, in pages that are made when they are first asked for.

use crate::base::libc;
use crate::base::map::Map;
use crate::context::Context;
use core::ptr::null_mut;
use zymase_abi::support::TAPES;

/// How much of the program's memory one page stands for.
const SPAN: usize = 1024;
const RECENT: usize = 64;

type Page = [u64; SPAN / 4];

/// The workers of a parallel loop share their caller's. Each cell belongs to whoever may write its bytes.
struct Table {
    pages: Map<Page>,
    lock: libc::Mutex,
}

/// A context's tables, one for each level of derivative. All zeros is none.
pub struct Probes {
    tables: [*mut Table; TAPES],
    is_own: [bool; TAPES],
    /// By a page's first address, with its level and a one in the low bits.
    recent: [(usize, *mut Page); RECENT],
    /// Set once there is a table, so that other derivatives need not hold its code.
    end: Option<fn(&mut Probes)>,
}

impl Probes {
    pub fn reset(&mut self) {
        if let Some(end) = self.end.take() {
            end(self);
        }
    }

    pub fn inherit(&mut self, parent: &Probes) {
        (self.tables, self.end) = (parent.tables, parent.end);
    }

    fn end_all(&mut self) {
        (0..TAPES).for_each(|level| self.end_level(level));
        self.recent = [(0, null_mut()); RECENT];
    }

    fn end_level(&mut self, level: usize) {
        let table = core::mem::replace(&mut self.tables[level % TAPES], null_mut());
        if core::mem::take(&mut self.is_own[level % TAPES]) {
            unsafe {
                (*table).pages.drain(|_, page| libc::free(page.cast()));
                libc::free(table.cast());
            }
        }
    }
}

/// An inner derivative may run many times in one context, and starts each time with no probes.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_probes_begin(context: &mut Context, level: usize) {
    let (table, probes) = (context.errors.checked(libc::calloc(1, size_of::<Table>())), &mut context.probes);
    probes.end_level(level);
    (probes.tables[level % TAPES], probes.is_own[level % TAPES]) = (table.cast(), true);
    probes.recent = [(0, null_mut()); RECENT];
    probes.end = Some(Probes::end_all);
}

#[inline(always)]
pub fn cell(context: &mut Context, level: usize, address: usize) -> *mut u64 {
    let (key, slot) = ((address - address % SPAN) | (2 * level + 1), (address / SPAN + 8 * level) % RECENT);
    let (known, page) = context.probes.recent[slot];
    let page = if known == key { page } else { find(context, level, key, slot) };
    page.cast::<u64>().wrapping_add(address % SPAN / 4)
}

#[cold]
#[inline(never)]
fn find(context: &mut Context, level: usize, key: usize, slot: usize) -> *mut Page {
    let table = context.probes.tables[level % TAPES];
    // With no sink, a lack of memory aborts. A panic would leave the other workers waiting for the lock.
    let sink = context.errors.sink.take();
    let page = unsafe {
        libc::pthread_mutex_lock(&raw mut (*table).lock);
        let (pages, errors) = (&mut (*table).pages, &context.errors);
        let page = pages.find(key, |_| true).unwrap_or_else(|| {
            pages.reserve(errors, 1);
            let page = errors.checked(libc::calloc(1, size_of::<Page>())).cast();
            pages.insert(key, page);
            page
        });
        libc::pthread_mutex_unlock(&raw mut (*table).lock);
        page
    };
    (context.errors.sink, context.probes.recent[slot % RECENT]) = (sink, (key, page));
    page
}
