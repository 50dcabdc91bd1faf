//! A loss, and the checks of its derivatives.

use super::{Derivative, Ending, Way, shorthand};
use zymase_core::analysis::callbacks;
use zymase_core::implied;
use zymase_core::ir::mode::Direction;
use zymase_core::ir::normalize::normalize;
use zymase_core::ir::text::{Module, parse};
use zymase_core::ir::{Generated, Type};
use zymase_interpreter::{Datum, Machine, Stop};

pub const POINT: &[f64] = &[0.3, -1.2, 2.5, 0.8, -0.4, 1.1];
/// Two ordinary points, one with zeros and ties, and the origin.
const POINTS: [&[f64]; 4] = [POINT, &[1.7, 0.4, -0.6, -0.1, 2.2, 0.9], &[0.0, 1.0, 1.0, 0.0, -2.0, 1.0], &[0.0; 6]];

pub struct Loss {
    source: String,
    /// As IR.
    pub text: String,
    /// Of the argument.
    pub float: Type,
    is_duplicated: bool,
    points: Vec<Vec<f64>>,
    ways: Vec<Way>,
    tolerance: f64,
}

/// What the loss gives as plain code, on dual numbers.
pub struct Plain {
    pub value: f64,
    pub gradient: Vec<f64>,
    effects: Vec<String>,
    leaked: usize,
}

/// Shows what a failed test was about.
impl Drop for Loss {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let numbered = (1..).zip(self.text.lines()).map(|(number, line)| format!("{number:4} {line}\n"));
            eprintln!("the loss:\n{}\nas IR:\n{}", self.source, numbered.collect::<String>());
        }
    }
}

impl Loss {
    pub fn new(source: &str) -> Self {
        Loss::of(source, Type::F64)
    }

    /// Its argument is an array of `float`.
    pub fn of(source: &str, float: Type) -> Self {
        let tolerance = if float == Type::F32 || source.contains("f32") { 1e-5 } else { 1e-12 };
        let (text, points) = (shorthand::expand(source, &float.to_string()), POINTS.map(Vec::from).into());
        Loss { source: source.to_owned(), text, float, is_duplicated: false, points, ways: Way::ALL.into(), tolerance }
    }

    /// Its argument is a C caller's: it has no type but the text's first `type`, and may be written.
    pub fn duplicated(mut self) -> Self {
        self.is_duplicated = true;
        self
    }

    /// In place of the usual points, which have six entries.
    pub fn at(mut self, points: &[impl AsRef<[f64]>]) -> Self {
        self.points = points.iter().map(|point| point.as_ref().to_vec()).collect();
        self
    }

    /// In place of [`Way::ALL`].
    pub fn only(mut self, ways: &[Way]) -> Self {
        self.ways = ways.to_vec();
        self
    }

    pub fn within(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    pub fn derivative(&self, way: Way) -> Derivative {
        Derivative::new(self, way, &[])
    }

    /// In every way and at every point, the derivative agrees with dual numbers. Errors count relative to the
    /// gradient's largest entry, or to one.
    #[track_caller]
    pub fn check(self) -> Self {
        self.compare(|_, plain| plain.gradient.clone(), true);
        self
    }

    /// Likewise with a closed form, which may leave out the last entries if they are zero. Errors count relative to
    /// each entry.
    #[track_caller]
    pub fn check_against<G: AsRef<[f64]>>(self, gradient: impl Fn(&[f64]) -> G) -> Self {
        let padded =
            |x: &[f64]| gradient(x).as_ref().iter().copied().chain(std::iter::repeat(0.0)).take(x.len()).collect();
        self.compare(|x, _| padded(x), false);
        self
    }

    /// In every way, the derivative is refused for this cause, and names the line with the comment `; blamed`.
    #[track_caller]
    pub fn check_refused(self, cause: &str) -> Self {
        for &way in &self.ways {
            let derivative = self.derivative(way);
            for x in &self.points {
                let found = derivative.gradient(x).map(|found| found.0);
                let names_line = |error: &str| self.lines("blamed").any(|it| error.contains(&format!(" text:{it}:")));
                let is_refused =
                    matches!(&found, Err(Stop::Refusal(error)) if error.contains(cause) && names_line(error));
                assert!(is_refused, "{way:?} at {x:?} gives {found:?}");
            }
        }
        self
    }

    /// The derivative also has the value and the effects of the plain code, and leaves nothing more behind.
    #[track_caller]
    fn compare(&self, expected: impl Fn(&[f64], &Plain) -> Vec<f64>, uses_duals: bool) {
        let module = self.parsed("");
        let plains: Vec<Plain> = self.points.iter().map(|x| self.run_plain(&module, x, uses_duals)).collect();
        for &way in &self.ways {
            let derivative = self.derivative(way);
            for (x, plain) in self.points.iter().zip(&plains) {
                let (what, expected) = (format!("{way:?} at {x:?}"), expected(x, plain));
                let (gradient, run) = match derivative.gradient(x) {
                    Ok(found) => found,
                    Err(stop) => panic!("{what}: {stop:?}"),
                };
                let scale = if uses_duals { expected.iter().fold(1.0, |most, it| it.abs().max(most)) } else { 0.0 };
                if way.direction == Direction::Pattern {
                    let is_covered = gradient.iter().zip(&expected).all(|(&marked, &it)| marked == 1.0 || it == 0.0);
                    assert!(is_covered, "{what}: the pattern {gradient:?} lacks an entry of {expected:?}");
                } else {
                    assert_near(&gradient, &expected, self.tolerance, scale, &what);
                }
                if way.ending != Ending::Seed {
                    let tolerance = if way.fast_math { self.tolerance } else { 0.0 };
                    assert_close(&[run.value], &[plain.value], tolerance, &format!("{what}: the value"));
                }
                assert_eq!(run.trace.effects, plain.effects, "{what}: the effects");
                assert_eq!((run.leaked, run.trace.on_tape), (plain.leaked, 0), "{what}: the blocks and the tape left");
            }
        }
    }

    pub fn plain(&self, x: &[f64]) -> Plain {
        self.run_plain(&self.parsed(""), x, false)
    }

    /// The code is as it was written, so not even `normalize` has touched it.
    fn run_plain(&self, module: &Module, x: &[f64], uses_duals: bool) -> Plain {
        let none = Generated::default();
        let machine = unsafe { Machine::new(module, &none) };
        let entry = |(index, &number)| match uses_duals {
            true => Datum::variable(number, self.float, index, x.len()),
            false => Datum::float(number, self.float),
        };
        let args = [machine.allocate(self.float, x.iter().enumerate().map(entry)), x.len() as u64].map(Datum::int);
        let blocks = machine.live_blocks();
        let results = machine.call(module.function("loss").unwrap(), &args);
        let result = &results.unwrap_or_else(|stop| panic!("the plain code at {x:?}: {stop:?}"))[0];
        let (effects, leaked) = (machine.take_trace().effects, machine.live_blocks() - blocks);
        Plain { value: result.as_float(Type::F64), gradient: result.gradient(x.len()), effects, leaked }
    }

    fn parsed(&self, request: &str) -> Module {
        parse(&(self.text.clone() + request)).unwrap_or_else(|error| panic!("{error}"))
    }

    /// With its request, and with all that lifting does before the analysis.
    pub(super) fn prepared(&self, way: Way) -> Module {
        let argument = match self.is_duplicated {
            true if self.text.starts_with("type") => "duplicate[hint=PointsTo(0)] %x, %dx".to_owned(),
            true => "duplicate %x, %dx".to_owned(),
            false => format!("bind_{} %x, %dx, %count", self.float),
        };
        let mut module = self.parsed(&way.request(&argument));
        let (root, program) = (module.function("request").unwrap(), &mut module.program);
        program.functions.values_mut().for_each(|function| implied::spell_out(function, |_| false));
        program.functions.values_mut().for_each(normalize);
        assert!(callbacks::resolve(program, root));

        let halves = Vec::from_iter(program.rules.values().flat_map(|rule| rule.functions()));
        for origin in halves {
            let half = program.functions.iter().find(|it| it.1.origin == Some(origin)).unwrap().0;
            let conduct = callbacks::conduct_of(program, half).unwrap();
            program.conducts.insert(origin, conduct);
        }
        module
    }
}

/// Relative to each entry.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_near(found, expected, tolerance, 0.0, what);
}

/// Relative to each entry, or to `scale` if that is larger.
#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64, scale: f64, what: &str) {
    let is_near = |(a, b): (&f64, &f64)| match b.is_finite() {
        true => (a - b).abs() <= tolerance * b.abs().max(scale),
        false => a == b || (a.is_nan() && b.is_nan()),
    };
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_near);
    assert!(agree, "{what}: found {found:?}, expected {expected:?}");
}
