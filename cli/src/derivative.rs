//! From a program's modules to one optimised derivative per request.

use crate::llvm::backend::Backend;
use crate::llvm::tuning::{self, Effort};
use crate::llvm::{huge, ptx};
use crate::messages::Report;
use crate::system::cache::{Cache, write_atomically};
use crate::system::process::catch_panic;
use crate::system::profile::Profile;
use crate::system::settings::Settings;
use crate::system::timings::Timings;
use anyhow::{Context as _, Result};
use inkwell::context::Context;
use inkwell::module::Module;
use rayon::prelude::*;
use std::path::PathBuf;
use std::{fs, io};
use zymase_abi::gpu::ERROR_PREFIX;
use zymase_core::options::Planning;
use zymase_core::report::diagnostic::{Diagnostic, Severity};
use zymase_pass::extract::program::{self, Request, RequestKind, Unit};
use zymase_pass::llvm::ModuleExt;
use zymase_pass::pipeline::derivatives::{Derivative, derive_all};
use zymase_pass::pipeline::differentiate;
use zymase_pass::pipeline::options::{Options, Outcome, Target};

/// Cutting a request out of a module costs time in the size of that module, so many requests are first split into
/// this many groups, and those again.
const FAN_OUT: usize = 6;

/// What became of one request, and its product if it has a derivative.
type Derived<T> = (Outcome, Option<T>);

pub struct Deriver<'a> {
    pub profile: Profile,
    pub settings: &'a Settings,
    pub timings: &'a Timings,
    /// The derivatives go into someone else's kernels.
    pub for_device: bool,
}

impl Deriver<'_> {
    /// The object files of all requests.
    pub fn objects(&self, units: &[Unit<'_>], cache: &Cache, report: &mut Report) -> Result<Vec<PathBuf>> {
        let objects = self.for_each_request(units, report, &|module, request| {
            let fingerprint = self.timings.time("hash each request", || program::fingerprint(module));
            let inputs = (fingerprint, self.options(request), self.profile, request.kind);
            let object = |index: usize| cache.entry((&inputs, index), "o");
            let paths = |count: usize| (0..count).map(|index| object(index).path().to_owned()).collect::<Vec<_>>();
            let messages = cache.entry(&inputs, "json");
            if let Some(json) = messages.read().filter(|_| self.settings.dump.is_none()) {
                let (outcome, count): (Outcome, usize) = serde_json::from_slice(&json)?;
                if (0..count).all(|index| object(index).read().is_some()) {
                    return Ok((outcome, (count > 0).then(|| paths(count))));
                }
            }
            let (outcome, code) = match request.kind {
                RequestKind::Kernel | RequestKind::SpareKernel => {
                    let (outcome, code) = self.kernel(module, request)?;
                    (outcome, Vec::from_iter(code))
                }
                RequestKind::Derivative => {
                    let (outcome, backend) = self.derive(module, request)?;
                    let generate = |backend: Backend| {
                        self.timings.time("generate the derivatives' code", || self.generate(module, request, &backend))
                    };
                    (outcome, backend.map(generate).transpose()?.unwrap_or_default())
                }
            };
            code.iter().enumerate().try_for_each(|(index, code)| object(index).write(code))?;
            messages.write(&serde_json::to_vec(&(&outcome, code.len()))?)?;
            Ok((outcome, (!code.is_empty()).then(|| paths(code.len()))))
        })?;
        Ok(objects.concat())
    }

    /// One object file, and a second for any huge functions.
    fn generate(&self, module: &Module<'_>, request: &Request, backend: &Backend) -> Result<Vec<Vec<u8>>> {
        let apart = if self.profile.opt_level > 0 { huge::split_off(module, &request.entry)? } else { None };
        let mut objects = vec![backend.object(module)?];
        if let Some(apart) = apart {
            objects.push(Backend::new(&apart, 0)?.object(&apart)?);
        }
        Ok(objects)
    }

    /// One module for each request.
    pub fn modules(&self, units: &[Unit<'_>], report: &mut Report) -> Result<Vec<Derivative>> {
        self.for_each_request(units, report, &|module, request| {
            let (outcome, backend) = self.derive(module, request)?;
            Ok((outcome, backend.map(|_| Derivative { entry: request.entry.clone(), bitcode: module.bitcode() })))
        })
    }

    fn for_each_request<T: Send>(
        &self,
        units: &[Unit<'_>],
        report: &mut Report,
        make: &(impl Fn(&Module<'_>, &Request) -> Result<Derived<T>> + Sync),
    ) -> Result<Vec<T>> {
        let derived = derive_all(
            |wanted| self.timings.time("import what the requests reach", || program::isolate(units, wanted)),
            |isolated| self.split(&isolated.bitcode, &isolated.requests, make),
        )?;
        report.has_requests |= derived.has_requests;
        eprint!("{}", derived.printed);
        let is_shown = |diagnostic: &Diagnostic| self.settings.explain || diagnostic.severity != Severity::Remark;
        report.diagnostics.extend(derived.diagnostics.into_iter().filter(is_shown));
        Ok(derived.products)
    }

    fn split<T: Send>(
        &self,
        bitcode: &[u8],
        requests: &[Request],
        make: &(impl Fn(&Module<'_>, &Request) -> Result<Derived<T>> + Sync),
    ) -> Result<Vec<Derived<T>>> {
        let groups = requests.par_chunks(requests.len().div_ceil(FAN_OUT).max(1)).map(|group| {
            let context = Context::create();
            let entries: Vec<_> = group.iter().map(|request| request.entry.as_str()).collect();
            let module = self.timings.time("isolate each request", || program::extract(&context, bitcode, &entries))?;
            let [request] = group else { return self.split(&module.bitcode(), group, make) };
            match catch_panic(|| make(&module, request)) {
                // A full disk is no fault of the request's, nor a bug to report.
                Err(error) if !error.is::<io::Error>() => {
                    Ok(vec![(request.failure(format!("{error:#}")).into(), None)])
                }
                outcome => Ok(vec![outcome?]),
            }
        });
        Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn options(&self, request: &Request) -> Options {
        let mut tuning = self.settings.tuning;
        // Without LLVM's passes, they would cost more time to build than they save.
        tuning.no_lanes |= self.profile.opt_level == 0 && tuning.planning != Planning::Eager;
        let options = Options {
            target: if self.for_device { Target::Device } else { Target::Own },
            force_fallback: self.settings.force_fallback,
            tuning,
            print_activity: self.settings.print_activity,
            print_after: self.settings.print_after.clone(),
            ..Options::default()
        };
        options.for_request(request)
    }

    /// An object file that holds the kernel's PTX.
    fn kernel(&self, module: &Module<'_>, request: &Request) -> Result<Derived<Vec<u8>>> {
        self.dump(module, request, "before")?;
        let holder = module.get_context().create_module("kernel");
        holder.adopt_target(module);
        let mut outcome = self.timings.time("differentiate", || differentiate(module, &self.options(request)));
        self.dump(module, request, "after")?;
        let text = if outcome.has_derivative() {
            let ptx = self.timings.time("compile the kernels", || ptx::kernel(module, &outcome))?;
            self.dump(module, request, "optimized")?;
            let place = request.requested_at.first().map(ToString::to_string).unwrap_or_default();
            let kind = if request.kind == RequestKind::Kernel { "value" } else { "reverse" };
            [format!("// zymase: {kind} at {}\n", place.escape_default()).into_bytes(), ptx].concat()
        } else if request.kind == RequestKind::SpareKernel {
            let error = outcome.diagnostics.iter().find(|it| it.severity == Severity::Error);
            let text = error.map_or("a kernel calls through a pointer".to_owned(), ToString::to_string);
            format!("{ERROR_PREFIX}{text}").into()
        } else {
            return Ok((outcome, None));
        };
        if request.kind == RequestKind::SpareKernel {
            outcome.wanted.clear();
            outcome.diagnostics.retain(|it| it.severity != Severity::Warning);
            outcome.diagnostics.iter_mut().for_each(|it| it.severity = Severity::Remark);
        }
        Ok((outcome, Some(ptx::hold(&holder, &request.entry, &text)?)))
    }

    /// Differentiates and optimises in place. Returns the backend that is to generate the code.
    fn derive(&self, module: &Module<'_>, request: &Request) -> Result<Derived<Backend>> {
        self.dump(module, request, "before")?;
        let options = self.options(request);
        let outcome = self.timings.time("differentiate", || differentiate(module, &options));
        self.dump(module, request, "after")?;
        if !outcome.has_derivative() {
            return Ok((outcome, None));
        }
        if !self.profile.debug_info {
            module.strip_debug_info();
        }
        module.check().context("a bug in Zymase: the derivative is not valid LLVM IR")?;

        let is_optimized = self.profile.opt_level > 0;
        let backend = Backend::new(module, if is_optimized { 3 } else { 0 })?;
        // The host's vectors would only be taken apart again.
        let effort = if is_optimized && !self.for_device { Effort::Optimize } else { Effort::CleanUp };
        let pipeline = tuning::pipeline(module, effort);
        self.timings.time("optimise the derivatives", || backend.run(module, &pipeline))?;
        self.dump(module, request, "optimized")?;
        Ok((outcome, Some(backend)))
    }

    fn dump(&self, module: &Module<'_>, request: &Request, stage: &str) -> Result<()> {
        let Some(folder) = &self.settings.dump else { return Ok(()) };
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let name = format!("{}.{stage}.ll", request.file_stem());
        write_atomically(&folder.join(name), module.print_to_string().to_bytes())
    }
}
