//! Functions with no code that have the name of one of the C library's, and may still be the program's own.
//!
//! One that is called with other types than the library's is unknown code. ISO C leaves names such as `gamma` and `j0`
//! to the program, so there the result is also compared with the library's when the call runs.

use super::site::Site;
use super::table::{FUNCTIONS, Formula, Function, WIDTHS, Width, effect_of, rule_for_symbol};
use crate::libraries::common::library::Expansion;
use crate::libraries::libc;
use crate::llvm::names::OWN_PREFIX;
use crate::llvm::{Emitter, Layout, ModuleExt, Ty, Value};
use crate::spelling::guards::{Failure, TEST};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMFMul, LLVMOr};
use zymase_core::ir::{Effect, Guard};
use zymase_core::options::Processor;

/// Operands at which no two functions agree by chance, as they well may at 0 or 1.
const PROBE: [f64; 3] = [11.371_093_75, 3.0, 3.0];

#[derive(Clone, Copy)]
struct Prototype {
    stem: &'static str,
    /// As in [`Site::signature`].
    letters: &'static str,
    width: Width,
}

impl Prototype {
    fn new(name: &str, stem: &'static str, letters: &'static str) -> Option<Self> {
        let width = WIDTHS.into_iter().find(|width| name.strip_prefix(stem) == Some(width.suffix))?;
        Some(Prototype { stem, letters, width })
    }

    fn in_libm(name: &str, is_wanted: impl Fn(&Function) -> bool) -> Option<Self> {
        FUNCTIONS.iter().filter(|it| is_wanted(it)).find_map(|it| Self::new(name, it.stem, it.signature?))
    }

    fn reserved(name: &str) -> Option<Self> {
        let mut of_libc = libc::PROTOTYPES.split(' ').filter_map(|row| row.split_once(':'));
        let found = Self::in_libm(name, |it| it.is_reserved)
            .or_else(|| of_libc.find_map(|(stem, letters)| Self::new(name, stem, letters)));
        found.filter(|_| rule_for_symbol(name).or_else(|| libc::LIBRARY.symbols.in_rows(name)).is_some())
    }

    fn fits<'ctx>(self, e: &Emitter<'ctx>, layout: Layout<'ctx>, call: Value<'ctx>) -> bool {
        let mut floats = [call].into_iter().chain(call.arguments()).map(Value::ty).filter(|ty| ty.is_float());
        Site { e, layout, call, known: None }.signature() == self.letters
            && floats.all(|ty| layout.bits(ty) == self.width.bits)
    }
}

/// A complex `long double` is passed as a pointer to a copy.
fn takes_only_values(call: Value<'_>) -> bool {
    (1..).zip(call.arguments()).all(|(at, arg)| !arg.ty().is_pointer() || call.type_attribute(at, "byval").is_some())
}

/// Without glibc there is nothing to compare with.
fn has_glibc(module: &Module<'_>) -> bool {
    !module.get_triple().as_str().to_string_lossy().contains("musl")
}

/// The functions whose calls are to be checked.
pub struct Suspects<'ctx>(Vec<(Value<'ctx>, Prototype)>);

/// Hides the name of each function that cannot be taken for the library's.
pub fn hide<'ctx>(expansion: &mut Expansion<'_, 'ctx>) -> Suspects<'ctx> {
    let &mut Expansion { module, processor, ref ruled, ref mut hidden } = expansion;
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    let mut suspects = Vec::new();
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let name = function.name();
        let unreserved = Prototype::in_libm(&name, |it| !it.is_reserved);
        let known = unreserved.or_else(|| Prototype::reserved(&name));
        let is_pure = !name.starts_with('_') && effect_of(&name) == Some(Effect::Arithmetic);
        let fits = |call| known.map_or_else(|| takes_only_values(call), |it| it.fits(&e, layout, call));
        let fits = !(is_pure || known.is_some()) || function.calls().into_iter().all(fits);
        // A GPU's code is linked with no other object.
        if fits && (unreserved.is_none() || processor != Processor::Cpu) {
            continue;
        }
        function.rename(&format!("{OWN_PREFIX}{name}"));
        hidden.push(function.name());
        let can_compare = |&prototype: &Prototype| has_glibc(module) || second_name(prototype).is_none();
        let checked = unreserved.filter(|it| fits && !ruled.contains(&function) && can_compare(it));
        suspects.extend(checked.map(|prototype| (function, prototype)));
    }
    Suspects(suspects)
}

fn second_name(Prototype { stem, width, .. }: Prototype) -> Option<String> {
    (stem == "sincos" || stem.starts_with(['j', 'y'])).then(|| format!("{stem}{}", width.second_suffix))
}

impl<'ctx> Suspects<'ctx> {
    pub fn check(self, module: &Module<'ctx>) {
        let builder = module.get_context().create_builder();
        for (function, prototype) in self.0 {
            let calls = function.calls();
            let Some(first) = calls.first() else { continue };
            let types: Vec<_> = first.arguments().into_iter().map(Value::ty).collect();
            let (e, ty) = (Emitter::new(module), Ty::function(first.ty(), &types));
            let checked = Check { e, module, function, prototype, ty }.write();
            let checked = checked.as_function().expect("it is a function");
            calls.into_iter().for_each(|call| call.redirect_call(&builder, checked, &call.arguments()));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Nan {
    /// With anything, since it has no derivative to get wrong.
    Agrees,
    Differs,
}

struct Check<'m, 'ctx> {
    e: Emitter<'ctx>,
    module: &'m Module<'ctx>,
    function: Value<'ctx>,
    prototype: Prototype,
    ty: Ty<'ctx>,
}

impl<'ctx> Check<'_, 'ctx> {
    fn float(&self) -> Ty<'ctx> {
        self.e.float_type(self.prototype.width.bits)
    }

    fn start(&self, name: &str, ty: Ty<'ctx>) -> Value<'ctx> {
        let function = self.e.add_function(name, ty);
        function.set_linkage(LLVMInternalLinkage);
        self.e.move_to(self.e.add_block(function));
        function
    }

    /// What takes the place of the calls. It runs the function once, and has the library's derivative if that is it.
    fn write(&self) -> Value<'ctx> {
        let (e, Prototype { stem, width, .. }) = (&self.e, self.prototype);
        let (_, types) = self.ty.signature().expect("it is not variadic");
        let test = self.test(&types.into_iter().filter(|ty| !ty.is_pointer()).collect::<Vec<_>>());
        let checked = self.start("zymase.checked", self.ty);
        checked.set_attribute(None, "alwaysinline", 0);
        let (places, numbers): (Vec<_>, Vec<_>) = checked.params().into_iter().partition(|it| it.ty().is_pointer());
        let outcome = e.call(test.function_type(), test, &numbers, None);
        let value = places.is_empty().then(|| e.extract(outcome, 1));
        let [librarys, programs] = [(); 2].map(|()| e.add_block(checked));
        e.branch(e.extract(outcome, 0), librarys, programs);

        e.move_to(librarys);
        let call = e.call(self.ty, self.function, &checked.params(), None);
        let result = Site { e, layout: Layout::of(self.module), call, known: value }.real(stem);
        e.ret(value.and(result));
        call.erase();

        e.move_to(programs);
        let subject = &format!("{stem}{}", width.suffix);
        e.call_named(&Failure { subject, guard: Guard::Namesake }.name(), &checked.params(), e.result_type(&[]), None);
        (1..).zip(places).for_each(|(index, place)| _ = e.store(place, e.extract(outcome, index), 1));
        e.ret(value);
        checked
    }

    /// A function that returns whether the suspect is the library's, and then its results.
    fn test(&self, types: &[Ty<'ctx>]) -> Value<'ctx> {
        let (e, count) = (&self.e, if self.ty.result().is_void() { 2 } else { 1 });
        let result = Ty::structure(&[vec![e.int_type(1)], vec![self.float(); count]].concat());
        let test = self.start(TEST, Ty::function(result, types));
        let (args, places) = (test.params(), [(); 2].map(|()| e.alloca(self.float(), 16)));
        let values = self.results(self.function, &args, places);
        let finish = |verdict| {
            let all = [verdict].into_iter().chain(values.iter().copied()).enumerate();
            e.ret(Some(all.fold(e.undefined(result), |whole, (index, part)| e.insert(whole, index, part))));
        };
        let agrees = self.agree(&values, &self.reference(&args, places), Nan::Agrees);
        let [matching, probing, passed, failed] = [(); 4].map(|()| e.add_block(test));
        e.branch(agrees, matching, failed);

        e.move_to(matching);
        let is_probed = e.flag();
        e.branch(e.is_raised(is_probed), passed, probing);

        e.move_to(probing);
        let probe = |(ty, number): (&Ty<'ctx>, f64)| if ty.is_float() { ty.number(number) } else { e.int(32, 2) };
        let probes: Vec<_> = types.iter().zip(PROBE).map(probe).collect();
        let agrees =
            self.agree(&self.results(self.function, &probes, places), &self.reference(&probes, places), Nan::Differs);
        // This sets `signgam` back.
        self.reference(&args, places);
        e.set_flag(is_probed, agrees);
        finish(agrees);
        for (block, verdict) in [(passed, 1), (failed, 0)] {
            e.move_to(block);
            finish(e.int(1, verdict));
        }
        test
    }

    fn results(&self, callee: Value<'ctx>, numbers: &[Value<'ctx>], places: [Value<'ctx>; 2]) -> Vec<Value<'ctx>> {
        if !self.ty.result().is_void() {
            return vec![self.e.call(self.ty, callee, numbers, None)];
        }
        self.e.call(self.ty, callee, &[numbers, &places].concat(), None);
        places.map(|place| self.e.load(self.float(), place, 16)).to_vec()
    }

    /// The library's results, by way of names that are reserved.
    fn reference(&self, args: &[Value<'ctx>], places: [Value<'ctx>; 2]) -> Vec<Value<'ctx>> {
        let (e, float, int) = (&self.e, self.float(), self.e.int_type(32));
        let Prototype { stem, width: Width { bits, suffix, .. }, .. } = self.prototype;
        let name = match stem {
            "gamma" => format!("lgamma{suffix}"),
            "drem" => format!("remainder{suffix}"),
            "scalb" => {
                let exponent = e.call_named(&format!("llvm.fptosi.sat.i32.f{bits}"), &args[1..], int, None);
                return vec![e.call_named(&format!("llvm.ldexp.f{bits}.i32"), &[args[0], exponent], float, None)];
            }
            "significand" => {
                let both = e.call_named(&format!("llvm.frexp.f{bits}.i32"), args, Ty::structure(&[float, int]), None);
                return vec![e.binary(LLVMFMul, e.extract(both, 0), float.number(2.0))];
            }
            _ => second_name(self.prototype).expect("the others have one"),
        };
        self.results(e.declare(&name, self.ty), args, places)
    }

    fn agree(&self, values: &[Value<'ctx>], references: &[Value<'ctx>], nan: Nan) -> Value<'ctx> {
        const EQUAL: u8 = 1;
        const UNORDERED: u8 = 8;
        let e = &self.e;
        values.iter().zip(references).fold(e.int(1, 1), |all, (&value, &reference)| {
            let is_same = e.compare_floats(EQUAL, value, reference);
            let is_nan = if nan == Nan::Agrees { e.compare_floats(UNORDERED, value, value) } else { e.int(1, 0) };
            e.binary(LLVMAnd, all, e.binary(LLVMOr, is_same, is_nan))
        })
    }
}

/// Resolves the declarations that stood for the failures of tests, before the hidden names come back.
pub fn finish(module: &Module<'_>, processor: Processor) {
    let e = Emitter::new(module);
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let name = function.name();
        // The derivatives of the Bessel functions call these, which the program may define too.
        let bessel = Prototype::in_libm(&name, |it| matches!(it.formula, Some(Formula::BesselOfOrder(_))));
        let bessel = bessel.filter(|_| processor == Processor::Cpu && has_glibc(module));
        let tested = |guard| Failure::named(&name).filter(|it| it.guard == guard).map(|it| it.subject.to_owned());
        if let Some(real) = bessel.and_then(second_name).or(tested(Guard::UndefinedFlag)) {
            function.replace_uses(e.declare(&real, function.function_type()));
            function.erase();
        } else if tested(Guard::Namesake).is_some() {
            function.set_linkage(LLVMInternalLinkage);
            e.move_to(e.add_block(function));
            e.ret(None);
        }
    }
}
