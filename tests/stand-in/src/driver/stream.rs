//! Streams and events. Work is done by the time it has been submitted, so they only check their arguments.

use super::{Handle, Locked, Resource, current, of_stream, owner};
use crate::card::status::*;
use std::time::Instant;

const DISABLE_TIMING: u32 = 2;

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Status {
    require(flags <= 1, INVALID_VALUE)?;
    stream.set(current()?.add(Resource::Stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    of_stream(stream)?.resources.remove(&stream).map(drop).ok_or(INVALID_HANDLE)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    of_stream(stream)?.synchronise()
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    of_stream(stream)?.poll()
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    drop(of_stream(stream)?);
    of_event(event).map(drop)
}

fn of_event(event: Handle) -> Result<Locked, Error> {
    let context = owner(event)?;
    require(matches!(context.resources.get(&event), Some(Resource::Event { .. })), INVALID_HANDLE)?;
    Ok(context)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Status {
    event.set(current()?.add(Resource::Event { is_timed: flags & DISABLE_TIMING == 0, recorded: None }))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    of_event(event)?.resources.remove(&event);
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    match of_stream(stream)?.resources.get_mut(&event) {
        Some(Resource::Event { recorded, .. }) => *recorded = Some(Instant::now()),
        _ => return Err(INVALID_HANDLE),
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Status {
    of_event(event)?.poll()
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    of_event(event)?.synchronise()
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
    let time = |event| match owner(event)?.resources.get(&event) {
        Some(Resource::Event { is_timed: true, recorded: Some(time) }) => Ok(*time),
        _ => Err(INVALID_HANDLE),
    };
    milliseconds.set(time(end)?.duration_since(time(start)?).as_secs_f32() * 1e3)
}
