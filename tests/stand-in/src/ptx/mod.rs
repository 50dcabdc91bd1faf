//! PTX, parsed into a form that runs a warp at a time.

mod body;
mod control;
mod convert;
mod float;
mod integer;
mod lanewise;
mod module;
mod opcode;
mod operands;
mod order;
mod tokens;
mod transfer;

use crate::card::address::{self, Extent};
use crate::card::memory::Kind;
use std::collections::HashMap;

pub use module::{LoadError, load};
pub use opcode::Type;

/// A register in each lane of a warp. Bits above the register's width are arbitrary, so readers narrow it.
pub type Lanes = [u64; 32];
pub type Register = usize;
pub type Lanewise = Box<dyn Fn(&[&Lanes; 4]) -> Lanes + Send + Sync>;
/// From the value in memory and two operands to the new value.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

#[derive(Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: HashMap<String, Global>,
    /// Indexed by an address's variable field. The first is the dynamic memory, which all `extern` arrays alias.
    pub shared: Vec<Extent>,
    pub version: u32,
    pub target: u32,
    pub uses_heap: bool,
}

pub struct Global {
    pub address: u64,
    pub size: usize,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// Empty for a declaration.
    pub code: Vec<Instruction>,
    pub registers: usize,
    pub constants: Vec<Lanes>,
    /// Parameters, results and local variables: all live in the frame.
    pub variables: Vec<Variable>,
    pub parameters: Vec<usize>,
    pub result: Option<usize>,
    /// For each lane.
    pub frame_bytes: usize,
    pub local_bytes: usize,
    pub max_threads: Option<u32>,
    pub required_threads: Option<[u32; 3]>,
    /// Addresses of the functions and shared variables that the code names.
    pub mentions: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub extent: Extent,
    /// Where it starts in a lane's part of the frame.
    pub start: usize,
}

pub struct Instruction {
    pub operation: Operation,
    /// A predicate, and the value for which the instruction runs.
    pub guard: Option<(Register, bool)>,
    pub line: u32,
    /// False for the later parts of a PTX instruction that became several.
    pub is_counted: bool,
    pub is_labelled: bool,
    /// Of the diverged parts of a warp, the lowest rank runs first.
    pub rank: u32,
    /// The rank of lanes that come back here along a loop's edge: after the loop's whole body.
    pub repeat_rank: u32,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Constant(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    /// Includes the parameters.
    Local,
}

impl Space {
    /// What turns an address in this space into a generic one.
    pub fn base(self) -> u64 {
        match self {
            Self::Generic | Self::Global | Self::Constant => 0,
            Self::Shared => address::SHARED,
            Self::Local => address::LOCAL,
        }
    }
}

/// A memory operand.
pub struct Place {
    pub space: Space,
    pub base: Operand,
    pub offset: u64,
    pub element: Type,
    /// Volatile or atomic.
    pub is_ordered: bool,
}

#[derive(Clone, Copy)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Warp,
    Multiprocessor,
    Multiprocessors,
    DynamicSharedBytes,
    ActiveMask,
    /// The local address of the frame, to which its variables are relative.
    Frame,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exchange {
    Nothing,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndexed,
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny(u32),
    MatchAll(u32),
}

/// An instruction at which lanes of a warp wait for each other.
pub struct Collective {
    pub exchange: Exchange,
    pub to: [Register; 2],
    pub from: [Operand; 3],
    pub members: Operand,
}

#[derive(Clone, Copy)]
pub enum Vote {
    Count,
    All,
    Any,
}

pub struct Barrier {
    pub name: u64,
    pub is_aligned: bool,
    pub vote: Option<(Vote, Register, Operand)>,
}

pub struct Call {
    pub callee: Operand,
    pub arguments: Vec<usize>,
    pub result: Option<usize>,
}

pub struct Atomic {
    pub to: Register,
    pub place: Place,
    pub from: [Operand; 2],
    pub in_global: Update,
    pub in_shared: Update,
    pub is_compare_and_swap: bool,
}

pub enum Operation {
    Compute { to: Register, from: [Operand; 4], apply: Lanewise },
    Special { to: Register, value: Special },
    Load { to: Vec<Register>, place: Place },
    Store { from: Vec<Operand>, place: Place },
    Atomic(Box<Atomic>),
    Collective(Box<Collective>),
    Barrier(Barrier),
    Branch(usize),
    BranchIndexed { index: Operand, targets: Vec<usize> },
    Call(Call),
    Return,
    Exit,
    Trap,
    Nothing,
}

/// What a kernel needs, with all that it may call.
pub struct Needs {
    pub shared_variables: Vec<usize>,
    pub shared_bytes: usize,
    pub local_bytes: usize,
}

impl Module {
    pub fn needs(&self, kernel: usize) -> Needs {
        let mut reached = vec![address::CODE | kernel as u64];
        let mut needs = Needs { shared_variables: Vec::new(), shared_bytes: 0, local_bytes: 0 };
        let mut next = 0;
        while let Some(&mention) = reached.get(next) {
            next += 1;
            if address::window(mention) == address::SHARED {
                let variable = address::field(mention, address::VARIABLE_SHIFT);
                needs.shared_variables.push(variable);
                needs.shared_bytes += self.shared[variable].size;
                continue;
            }
            let function = &self.functions[(mention - address::CODE) as usize];
            needs.local_bytes += function.local_bytes;
            for mention in &function.mentions {
                if !reached.contains(mention) {
                    reached.push(*mention);
                }
            }
        }
        needs
    }
}
