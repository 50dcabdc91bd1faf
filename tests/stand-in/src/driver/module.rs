//! Loading PTX, and finding its kernels and variables.

use super::device::{CAPABILITY, SHARED_BYTES};
use super::function::Kernel;
use super::settings::SETTINGS;
use super::{Context, Handle, Resource, current, explain, owner};
use crate::card::status::*;
use crate::ptx::{self, LoadError, Module};
use std::ffi::{c_char, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

const MAX_PARAMETER_BYTES: usize = 4096;

const INFO_LOG: u32 = 3;
const INFO_LOG_SIZE: u32 = 4;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;

fn dump(text: &str, folder: &Path) -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(format!("{:016x}.ptx", hasher.finish())), text)
}

/// What NVIDIA's compiler would refuse in a module that parses.
fn check(module: &Module) -> Result<(), (Error, String)> {
    if module.version > SETTINGS.ptx_version() {
        let cause = format!("PTX {}.{} is newer than the driver", module.version / 10, module.version % 10);
        return Err((UNSUPPORTED_PTX_VERSION, cause));
    }
    if module.target > CAPABILITY {
        return Err((INVALID_PTX, format!("the target sm_{} is newer than the device", module.target)));
    }
    for (index, kernel) in module.functions.iter().enumerate().filter(|(_, function)| function.is_kernel) {
        let extents = kernel.parameters.iter().map(|&parameter| kernel.variables[parameter].extent);
        if extents.fold(0usize, |end, extent| end.next_multiple_of(extent.align) + extent.size) > MAX_PARAMETER_BYTES {
            return Err((INVALID_PTX, format!("the parameters of `{}` are too large", kernel.name)));
        }
        if module.needs(index).shared_bytes > SHARED_BYTES as usize {
            return Err((INVALID_PTX, format!("`{}` uses too much shared memory", kernel.name)));
        }
    }
    Ok(())
}

impl Context {
    fn load(&mut self, text: &str) -> Result<Handle, (Error, String)> {
        if let Some(folder) = &SETTINGS.dump {
            dump(text, folder).unwrap_or_else(|error| panic!("can't write to {}: {error}", folder.display()));
        }
        let module = ptx::load(text, &mut self.memory).map_err(|error| match error {
            LoadError::Invalid(_) if !text.contains(".version") => (INVALID_IMAGE, "the image is not PTX".into()),
            LoadError::Invalid(cause) => (INVALID_PTX, cause),
            LoadError::OutOfMemory => (OUT_OF_MEMORY, "the module's variables don't fit".into()),
        })?;
        let admitted = check(&module).and_then(|()| if module.uses_heap { self.reserve_heap() } else { Ok(()) });
        admitted.inspect_err(|_| module.free(&mut self.memory))?;
        Ok(self.add(Resource::Module(Arc::new(module))))
    }

    fn module(&self, handle: Handle) -> Result<Arc<Module>, Error> {
        match self.resources.get(&handle) {
            Some(Resource::Module(module)) => Ok(module.clone()),
            _ => Err(INVALID_HANDLE),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> Status {
    unsafe { cuModuleLoadDataEx(module, image, 0, std::ptr::null(), std::ptr::null_mut()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_char,
    option_count: u32,
    options: *const u32,
    values: *mut *mut c_void,
) -> Status {
    require(!image.is_null(), INVALID_VALUE)?;
    let loaded = current()?.load(unsafe { read_text(image) }.map_err(|_| INVALID_IMAGE)?);
    let errors = loaded.as_ref().err().map_or("", |(_, cause)| cause);
    let value = |option| (0..option_count as usize).find(|&i| unsafe { *options.add(i) } == option);
    for (buffer, size, text) in [(INFO_LOG, INFO_LOG_SIZE, ""), (ERROR_LOG, ERROR_LOG_SIZE, errors)] {
        if let Some((buffer, size)) = value(buffer).zip(value(size)) {
            unsafe {
                let (buffer, size) = (*values.add(buffer), values.add(size));
                *size = write_text(text, buffer.cast(), *size as u32 as usize) as *mut c_void;
            }
        }
    }
    module.set(loaded.map_err(|(error, cause)| {
        explain(&format!("a module doesn't load: {cause}"));
        error
    })?)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(handle: Handle) -> Status {
    let mut context = owner(handle)?;
    let module = context.module(handle)?;
    module.free(&mut context.memory);
    context.resources.retain(|_, resource| match resource {
        Resource::Module(other) | Resource::Function(Kernel { module: other, .. }) => !Arc::ptr_eq(other, &module),
        _ => true,
    });
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) -> Status {
    let mut context = owner(module)?;
    let (module, name) = (context.module(module)?, unsafe { read_text(name) }?);
    let index = module.functions.iter().position(|f| f.is_kernel && f.name == name).ok_or(NOT_FOUND)?;
    let known = context.resources.iter().find_map(|(&handle, resource)| match resource {
        Resource::Function(kernel) if kernel.index == index && Arc::ptr_eq(&kernel.module, &module) => Some(handle),
        _ => None,
    });
    function.set(known.unwrap_or_else(|| context.add(Resource::Function(Kernel::new(module, index)))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    size: Out<usize>,
    module: Handle,
    name: *const c_char,
) -> Status {
    let module = owner(module)?.module(module)?;
    let global = module.globals.get(unsafe { read_text(name) }?).ok_or(NOT_FOUND)?;
    address.set_if_wanted(global.address);
    size.set_if_wanted(global.size);
    Ok(())
}
