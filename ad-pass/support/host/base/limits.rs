//! Refuses memory that the machine does not have. Linux would grant it, and kill the program later with no message.

use crate::base::libc;
use core::ffi::CStr;

/// Smaller requests are not worth a look at the system's files.
const LARGE: usize = 64 << 20;

/// How much of `wanted` to allocate: as much as leaves room to spare, or `None` if even `needed` is too much.
pub fn afford(needed: usize, wanted: usize) -> Option<usize> {
    if wanted < LARGE {
        return Some(wanted);
    }
    let room = available().unwrap_or(usize::MAX) / 8 * 7;
    (needed.max(LARGE / 2) <= room).then(|| wanted.min(needed.max(room / 2)))
}

fn available() -> Option<usize> {
    let in_bytes = |name| number_after(c"/proc/meminfo", name).map(|kilobytes| kilobytes << 10);
    let machine = in_bytes(b"MemAvailable:")?.saturating_add(in_bytes(b"SwapFree:").unwrap_or(0));
    let group =
        number_after(c"/sys/fs/cgroup/memory.max", b"").zip(number_after(c"/sys/fs/cgroup/memory.stat", b"anon "));
    Some(group.map_or(machine, |(limit, used)| machine.min(limit.saturating_sub(used))))
}

pub fn number_after(path: &CStr, name: &[u8]) -> Option<usize> {
    let mut text = [0u8; 2048];
    let length = unsafe {
        let file = libc::open(path.as_ptr(), libc::O_CLOEXEC);
        let length = libc::read(file, text.as_mut_ptr(), text.len());
        libc::close(file);
        usize::try_from(length).ok()?
    };
    let rest = (0..length).find_map(|start| text.get(start..length)?.strip_prefix(name))?;
    let digits = rest.iter().skip_while(|&&byte| byte.is_ascii_whitespace()).take_while(|byte| byte.is_ascii_digit());
    digits.fold(None, |number: Option<usize>, digit| {
        Some(number.unwrap_or(0).saturating_mul(10).saturating_add(usize::from(digit - b'0')))
    })
}
