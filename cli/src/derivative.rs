//! From a program's modules to one optimised derivative per request.

use crate::cache::{Cache, write_atomically};
use crate::llvm::backend::{self, Backend};
use crate::llvm::tuning;
use crate::process::catch_panic;
use crate::protocol::{Profile, Report};
use crate::settings::Settings;
use crate::timings::Timings;
use anyhow::{Context as _, Result};
use inkwell::context::Context;
use inkwell::module::Module;
use rayon::prelude::*;
use std::fs;
use std::path::PathBuf;
use zymase_pass::diagnostic::{Diagnostic, Severity};
use zymase_pass::llvm::ModuleExt;
use zymase_pass::program::{self, Request, Unit, Wanted};
use zymase_pass::{Options, Outcome};

/// Cutting a request out of a module costs time in the size of that module, so many requests are first split into
/// this many groups, and those again.
const FAN_OUT: usize = 6;

/// What became of one request, and its product if it has a derivative.
type Derived<T> = (Outcome, Option<T>);

pub struct Deriver<'a> {
    pub profile: Profile,
    pub settings: &'a Settings,
    pub timings: &'a Timings,
}

impl Deriver<'_> {
    /// One object file for each request.
    pub fn objects(&self, units: &[Unit<'_>], cache: &Cache, report: &mut Report) -> Result<Vec<PathBuf>> {
        self.for_each_request(units, report, &|module, request| {
            let fingerprint = self.timings.time("hash each request", || program::fingerprint(module));
            let inputs = (fingerprint, self.options(request), self.profile);
            let (object, messages) = (cache.entry(&inputs, "o"), cache.entry(&inputs, "json"));
            if self.settings.dump.is_none() && messages.exists() {
                let outcome: Outcome = serde_json::from_slice(&fs::read(messages.path())?)?;
                if !outcome.has_derivative() {
                    return Ok((outcome, None));
                } else if object.exists() {
                    return Ok((outcome, Some(object.path().to_owned())));
                }
            }
            let (outcome, backend) = self.derive(module, request)?;
            if let Some(backend) = &backend {
                object.write(&self.timings.time("generate the derivatives' code", || backend.object(module))?)?;
            }
            messages.write(&serde_json::to_vec(&outcome)?)?;
            Ok((outcome, backend.map(|_| object.path().to_owned())))
        })
    }

    /// The name of each request's entry, and the bitcode that defines it.
    pub fn modules(&self, units: &[Unit<'_>], report: &mut Report) -> Result<Vec<(String, Vec<u8>)>> {
        self.for_each_request(units, report, &|module, request| {
            let (outcome, backend) = self.derive(module, request)?;
            Ok((outcome, backend.map(|_| (request.entry.clone(), module.bitcode()))))
        })
    }

    fn for_each_request<T: Send>(
        &self,
        units: &[Unit<'_>],
        report: &mut Report,
        make: &(impl Fn(&Module<'_>, &Request) -> Result<Derived<T>> + Sync),
    ) -> Result<Vec<T>> {
        let (mut products, mut unfinished) = (Vec::new(), None::<Wanted>);
        // The targets of function pointers are imported on demand, and may call through pointers in turn.
        while unfinished.as_ref().is_none_or(|wanted| !wanted.is_empty()) {
            let isolated =
                self.timings.time("import what the requests reach", || program::isolate(units, unfinished.as_ref()))?;
            report.has_requests |= !isolated.requests.is_empty();
            let (mut diagnostics, wanted) = (isolated.refused, unfinished.insert(Wanted::new()));
            for (request, (outcome, product)) in
                isolated.requests.iter().zip(self.split(&isolated.bitcode, &isolated.requests, make)?)
            {
                if outcome.wanted.is_empty() {
                    diagnostics.extend(outcome.diagnostics);
                    products.extend(product);
                } else {
                    wanted.insert(request.entry.clone(), [request.searched.clone(), outcome.wanted].concat());
                }
            }
            for diagnostic in diagnostics {
                let is_shown = self.settings.explain || diagnostic.severity != Severity::Remark;
                if is_shown && !report.diagnostics.contains(&diagnostic) {
                    report.diagnostics.push(diagnostic);
                }
            }
        }
        Ok(products)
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
            let outcome = catch_panic(|| make(&module, request));
            Ok(vec![outcome.unwrap_or_else(|error| (failure(&error, request).into(), None))])
        });
        Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn options(&self, request: &Request) -> Options {
        Options {
            force_fallback: self.settings.force_fallback,
            requested_at: request.requested_at.clone(),
            searched: request.searched.clone(),
        }
    }

    /// Differentiates and optimises in place. Returns the backend that is to generate the code.
    fn derive(&self, module: &Module<'_>, request: &Request) -> Result<Derived<Backend>> {
        self.dump(module, request, "before")?;
        let options = self.options(request);
        let outcome = self.timings.time("differentiate", || zymase_pass::differentiate(module, &options));
        self.dump(module, request, "after")?;
        if !outcome.has_derivative() {
            return Ok((outcome, None));
        }
        if !self.profile.debug_info {
            module.strip_debug_info();
        }
        backend::verify(module).context("a bug in Zymase: the derivative is not valid LLVM IR")?;

        let is_optimized = self.profile.opt_level > 0;
        let backend = Backend::new(module, if is_optimized { 3 } else { 0 })?;
        let pipeline = tuning::pipeline(module, is_optimized);
        self.timings.time("optimise the derivatives", || backend.run(module, &pipeline))?;
        self.dump(module, request, "optimized")?;
        Ok((outcome, Some(backend)))
    }

    fn dump(&self, module: &Module<'_>, request: &Request, stage: &str) -> Result<()> {
        let Some(folder) = &self.settings.dump else { return Ok(()) };
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let place = request.requested_at.first().map(|frame| format!("{}-{}-", frame.function, frame.line));
        let readable = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let place: String = place.unwrap_or_default().replace("::", "-").chars().filter(|&c| readable(c)).collect();
        let id = xxhash_rust::xxh3::xxh3_64(request.entry.as_bytes()) as u32;
        let name = format!("{}{id:08x}.{stage}.ll", &place[place.len().saturating_sub(150)..]);
        write_atomically(&folder.join(name), module.print_to_string().to_bytes())
    }
}

fn failure(error: &anyhow::Error, request: &Request) -> Diagnostic {
    Diagnostic {
        severity: Severity::Error,
        cause: format!("{error:#}"),
        help: "to report a bug, set ZYMASE_DUMP to a folder and attach the `before.ll` file that appears there".into(),
        chain: request.requested_at.clone(),
    }
}
