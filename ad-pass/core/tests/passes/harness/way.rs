//! The ways in which a loss can be differentiated, and the request for each.

use zymase_core::ir::mode::Direction;
use zymase_core::options::{Planning, Processor};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Way {
    pub direction: Direction,
    pub ending: Ending,
    pub width: usize,
    /// Each direction of a batch has shadows of its own.
    pub apart: bool,
    pub planning: Planning,
    /// All memory uses handles.
    pub force_fallback: bool,
    /// As if a derivative were to be taken of this one.
    pub is_inner: bool,
    pub fast_math: bool,
    pub no_lanes: bool,
    pub processor: Processor,
}

/// What the request does with the loss's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// As in `grad`: its adjoint is one, and its value is dropped.
    Seed,
    /// As in `value_and_grad`.
    SeedAndValue,
    /// As in `vjp` and `jvp`: it has a shadow in memory, so its adjoint is known only afterwards.
    Output,
}

impl Way {
    pub const REVERSE: Way = Way {
        direction: Direction::Reverse,
        ending: Ending::SeedAndValue,
        width: 1,
        apart: false,
        planning: Planning::Tuned,
        force_fallback: false,
        is_inner: false,
        fast_math: false,
        no_lanes: true,
        processor: Processor::Cpu,
    };
    pub const PLAIN: Way = Way { planning: Planning::Plain, ..Way::REVERSE };
    pub const EAGER: Way = Way { planning: Planning::Eager, ending: Ending::Seed, ..Way::REVERSE };
    /// As in an optimised build.
    pub const WIDE_LANES: Way = Way { no_lanes: false, ..Way::REVERSE };
    /// Two iterations run side by side wherever they can.
    pub const LANES: Way = Way { planning: Planning::Eager, ..Way::WIDE_LANES };
    pub const HANDLES: Way = Way { force_fallback: true, ..Way::REVERSE };
    pub const PULLBACK: Way = Way { ending: Ending::Output, ..Way::REVERSE };
    pub const BATCH: Way = Way { width: 3, ..Way::PULLBACK };
    pub const SPLIT: Way = Way { direction: Direction::Split, ..Way::PULLBACK };
    pub const FORWARD: Way = Way { direction: Direction::Forward, ..Way::PULLBACK };
    pub const FORWARD_LANES: Way = Way { direction: Direction::Forward, ending: Ending::Output, ..Way::LANES };
    pub const PATTERN: Way = Way { direction: Direction::Pattern, ..Way::PULLBACK };

    pub const ALL: [Way; 15] = [
        Way::REVERSE,
        Way::PLAIN,
        Way::EAGER,
        Way::LANES,
        Way { is_inner: true, no_lanes: false, ..Way::PULLBACK },
        Way::HANDLES,
        Way::BATCH,
        Way { is_inner: true, ..Way::BATCH },
        Way { width: 2, apart: true, ..Way::PULLBACK },
        Way::SPLIT,
        Way::FORWARD,
        Way::FORWARD_LANES,
        Way { width: 3, force_fallback: true, ..Way::FORWARD },
        Way { width: 2, apart: true, ..Way::FORWARD },
        Way::PATTERN,
    ];

    /// `argument` is the operation that gives `%x` the shadow `%dx`.
    pub(super) fn request(self, argument: &str) -> String {
        let (kind, width, apart) = (self.direction as u8, self.width, u8::from(self.apart));
        let export = "%slot = stack\n store %slot, %value\n export %y, %slot, 8";
        let ending = match self.ending {
            Ending::Seed => "seed %value, 1.0".to_owned(),
            Ending::SeedAndValue => format!("seed %value, 1.0\n {export}"),
            Ending::Output => format!("output %value, %dy\n {export}"),
        };
        format!(
            "fn @request(%env: ptr) {{
                mode {kind}:i32, {width}:i32, {apart}:i32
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
                %argument = {argument}
                %value: f64 = call @loss %argument, %count
                {ending}
                return
            }}"
        )
    }
}
