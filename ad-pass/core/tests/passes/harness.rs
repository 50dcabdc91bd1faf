//! Takes the derivative of a text's `fn @loss(%x: ptr, %count: i64) -> f64`, and runs it.

use zymase_core::analysis::Analysis;
use zymase_core::finish::Purpose;
use zymase_core::ir::mode::{Direction, Nesting};
use zymase_core::ir::normalize::normalize;
use zymase_core::ir::text::{Module, parse};
use zymase_core::ir::{FuncId, Generated, Type};
use zymase_core::options::{Options, Planning};
use zymase_core::pipeline::{Pass, Pipeline};
use zymase_core::report::diagnostic::{Diagnostic, Severity};
use zymase_core::report::{FrontEnd, Reporter};
use zymase_interpreter::{Datum, Machine, Stop};

/// One way to differentiate.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub direction: Direction,
    pub width: usize,
    pub planning: Planning,
    pub force_fallback: bool,
    /// Of the argument.
    pub float: Type,
}

impl Way {
    pub const REVERSE: Way = Way {
        direction: Direction::Reverse,
        width: 1,
        planning: Planning::Tuned,
        force_fallback: false,
        float: Type::F64,
    };
    pub const FORWARD: Way = Way { direction: Direction::Forward, ..Way::REVERSE };

    pub const ALL: [Way; 9] = [
        Way::REVERSE,
        Way { planning: Planning::Plain, ..Way::REVERSE },
        Way { planning: Planning::Eager, ..Way::REVERSE },
        Way { force_fallback: true, ..Way::REVERSE },
        Way { width: 3, ..Way::REVERSE },
        Way { direction: Direction::Split, ..Way::REVERSE },
        Way::FORWARD,
        Way { force_fallback: true, ..Way::FORWARD },
        Way { width: 3, ..Way::FORWARD },
    ];

    /// It follows the text, whose lines so keep their numbers.
    fn request(self) -> String {
        let Way { direction, width, float, .. } = self;
        let kind = direction as u8;
        format!(
            "
            fn @request(%env: ptr) {{
                mode {kind}:i32, {width}:i32, 0:i32
                %x: ptr = load %env
                %at1 = offset %env, 8
                %dx: ptr = load %at1
                %at2 = offset %env, 16
                %count: i64 = load %at2
                %at3 = offset %env, 24
                %y: ptr = load %at3
                %at4 = offset %env, 32
                %dy: ptr = load %at4
                %at5 = offset %env, 40
                attach %at5
                %bound = bind_{float} %x, %dx, %count
                %value: f64 = call @loss %bound, %count
                output %value, %dy
                %slot = stack
                store %slot, %value
                export %y, %slot, 8
                return
            }}"
        )
    }
}

pub struct Derivative {
    pub way: Way,
    pub module: Module,
    pub generated: Generated,
    pub entry: FuncId,
    pub rest: Option<FuncId>,
    pub diagnostics: Vec<Diagnostic>,
    /// The IR after each pass that was asked for.
    pub printed: String,
}

pub struct Outcome {
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Derivative {
    pub fn new(text: &str, way: Way) -> Self {
        Derivative::printing(text, way, &[])
    }

    pub fn printing(text: &str, way: Way, print_after: &[Pass]) -> Self {
        let mut module = parse(&(text.to_owned() + &way.request())).unwrap_or_else(|error| panic!("{error}"));
        module.program.functions.values_mut().for_each(normalize);
        let analysis = Analysis::new(&module.program, module.function("request").unwrap(), way.force_fallback);
        let reporter = Reporter { source: &module.lines, requested_at: &[], front_end: FrontEnd::Direct };
        let options = Options { planning: way.planning, verify_each: true, ..Options::default() };
        let mut pipeline = Pipeline::new(options, print_after.to_vec());
        let derivative = pipeline.differentiate(&analysis, &reporter, Nesting::default());
        let derivative = derivative.unwrap_or_else(|failure| panic!("{failure}"));
        let code = pipeline.finish(&derivative, Purpose::Run).unwrap_or_else(|failure| panic!("{failure}"));
        let (generated, entry, rest) = (code.generated.into_owned(), code.entry, code.rest);
        let Pipeline { diagnostics, printed, .. } = pipeline;
        Derivative { way, module, generated, entry, rest, diagnostics, printed }
    }

    pub fn machine(&self) -> Machine<'_> {
        unsafe { Machine::new(&self.module, &self.generated) }
    }

    /// The loss as plain code.
    pub fn value(&self, x: &[f64]) -> Result<f64, Stop> {
        let machine = self.machine();
        let args = [Datum::int(floats(&machine, self.way.float, x)), Datum::int(x.len() as u64)];
        Ok(machine.call(self.module.function("loss").unwrap(), &args)?[0].as_float(Type::F64))
    }

    /// Direction `d` of a batch is seeded with `2^d`, and all must agree. Forward mode runs once for each entry.
    pub fn gradient(&self, x: &[f64]) -> Result<Outcome, Stop> {
        if let Some(error) = self.diagnostics.iter().find(|it| it.severity == Severity::Error) {
            return Err(Stop::Refusal(error.to_string()));
        }
        let seeds: Vec<f64> = (0..self.way.width).map(|direction| 2f64.powi(direction as i32)).collect();
        let unseeded = |batch: &[f64]| {
            let each: Vec<f64> = batch.iter().zip(&seeds).map(|(number, seed)| number / seed).collect();
            assert_close(&each, &vec![each[0]; each.len()], 1e-12, "the directions of a batch");
            each[0]
        };
        let (mut dx, mut outcome) = (vec![0.0; x.len() * seeds.len()], Outcome { value: 0.0, gradient: Vec::new() });
        if self.way.direction != Direction::Forward {
            let value = self.run(&self.machine(), x, &mut dx, &mut seeds.clone())?;
            return Ok(Outcome { value, gradient: dx.chunks(seeds.len()).map(unseeded).collect() });
        }
        for index in 0..x.len() {
            let (mut dx, mut dy) = (dx.clone(), vec![f64::NAN; seeds.len()]);
            dx[index * seeds.len()..][..seeds.len()].copy_from_slice(&seeds);
            outcome.value = self.run(&self.machine(), x, &mut dx, &mut dy)?;
            outcome.gradient.push(unseeded(&dy));
        }
        Ok(outcome)
    }

    /// One run with these shadows of the argument and the result. Returns the value.
    pub fn run(&self, machine: &Machine<'_>, x: &[f64], dx: &mut Vec<f64>, dy: &mut Vec<f64>) -> Result<f64, Stop> {
        let float = self.way.float;
        let [x_at, dx_at] = [x, dx].map(|numbers| floats(machine, float, numbers));
        let [y_at, dy_at] = [&[f64::NAN], &dy[..]].map(|numbers| floats(machine, Type::F64, numbers));
        let env = machine.allocate(Type::Ptr, [x_at, dx_at, x.len() as u64, y_at, dy_at, 0].map(Datum::int));
        machine.run(self.entry, self.rest, env)?;
        if self.rest.is_some() {
            machine.finish(env + 40)?;
        }
        let read = |ty, start| machine.contents(ty, start).iter().map(|it| it.as_float(ty)).collect::<Vec<f64>>();
        (*dx, *dy) = (read(float, dx_at), read(Type::F64, dy_at));
        Ok(read(Type::F64, y_at)[0])
    }
}

fn floats(machine: &Machine<'_>, ty: Type, numbers: &[f64]) -> u64 {
    machine.allocate(ty, numbers.iter().map(|&number| Datum::float(number, ty)))
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1.0);
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(agree, "{what}: found {found:?}, expected {expected:?}");
}

/// In every way, the derivative has the plain code's value and the expected gradient.
#[track_caller]
pub fn check(text: &str, points: &[&[f64]], expected: impl Fn(&[f64]) -> Vec<f64>) {
    for way in Way::ALL {
        let derivative = Derivative::new(text, way);
        for &x in points {
            let what = format!("{way:?} at {x:?}");
            let outcome = derivative.gradient(x).unwrap_or_else(|stop| panic!("{what}: {stop:?}"));
            assert_eq!(outcome.value.to_bits(), derivative.value(x).unwrap().to_bits(), "{what}: the value");
            assert_close(&outcome.gradient, &expected(x), 1e-12, &what);
        }
    }
}
