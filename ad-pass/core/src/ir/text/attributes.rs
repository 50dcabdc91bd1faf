//! The `[name=value flag]` parts of the text. One description of each thing serves both to print it and to parse it.

use crate::ir::layout::{Hint, SourceType};
use crate::ir::*;
use ron::extensions::Extensions;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn ron() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_NEWTYPES)
}

pub enum Attributes {
    /// Takes each field that is not at its default, and leaves the default.
    Printing(Vec<String>),
    /// Gives each field the value that was read, or its default.
    Parsing { unused: Vec<(String, String)>, error: Option<String> },
}

/// What the program's tables say of one instruction, and its own rare fields.
#[derive(Default)]
pub struct Notes {
    pub primitive: Option<Primitive>,
    pub hint: Option<Hint>,
    pub thread_use: Option<ThreadUse>,
    pub guard: Option<Guard>,
    pub known_callee: Option<Global>,
    pub if_full: Option<String>,
    pub is_checkpoint: bool,
    pub is_unread: bool,
    pub makes_shadow: bool,
}

impl Attributes {
    /// The text for what `describe` finds, which is empty if all is at its default.
    pub fn print(describe: impl FnOnce(&mut Self)) -> String {
        let mut attributes = Attributes::Printing(Vec::new());
        describe(&mut attributes);
        match attributes {
            Attributes::Printing(words) if !words.is_empty() => format!("[{}]", words.join(" ")),
            _ => String::new(),
        }
    }

    pub fn parse(given: Vec<(String, String)>, describe: impl FnOnce(&mut Self)) -> Result<(), String> {
        let mut attributes = Attributes::Parsing { unused: given, error: None };
        describe(&mut attributes);
        let Attributes::Parsing { unused, error } = attributes else { unreachable!("it was made so") };
        error.or(unused.first().map(|(name, _)| format!("`{name}` is no attribute of this"))).map_or(Ok(()), Err)
    }

    pub fn field<T: Serialize + DeserializeOwned + PartialEq>(&mut self, name: &str, field: &mut T, default: T) {
        let old = std::mem::replace(field, default);
        match self {
            Attributes::Printing(_) if old == *field => {}
            Attributes::Printing(words) => {
                let value = ron().to_string(&old).expect("RON can write the form's data");
                words.push(if value == "true" { name.to_owned() } else { format!("{name}={value}") });
            }
            Attributes::Parsing { unused, error } => {
                let Some(index) = unused.iter().position(|given| given.0 == name) else { return };
                match ron().from_str(&unused.remove(index).1) {
                    Ok(value) => *field = value,
                    Err(cause) => *error = Some(format!("the value of `{name}` is wrong: {}", cause.code)),
                }
            }
        }
    }

    /// A field whose default is `false`, zero, empty or `None`.
    pub fn plain<T: Serialize + DeserializeOwned + PartialEq + Default>(&mut self, name: &str, field: &mut T) {
        self.field(name, field, T::default());
    }

    pub fn op(&mut self, op: &mut Op) {
        match op {
            Op::Int(_, wrap) => self.wrap(wrap),
            Op::Math(_, flags) => self.plain("fast", &mut flags.0),
            Op::Offset { scale, wrap } => {
                self.field("scale", scale, 1);
                self.wrap(wrap);
            }
            Op::Extract(at) | Op::Insert(at) | Op::Lane(at) => self.plain("at", at),
            Op::Stack { size, align } => {
                self.field("size", size, 8);
                self.field("align", align, 8);
            }
            Op::Load(access) | Op::Store(access) | Op::Fill(access) => self.access(access),
            Op::Copy { access, disjoint } => {
                self.access(access);
                self.plain("disjoint", disjoint);
            }
            Op::CallStrided { float, strides, .. } => {
                self.field("float", float, Type::F64);
                self.field("strides", strides, 1);
            }
            Op::Foreign(effect) => self.effect(effect),
            Op::Table { table, unit, .. } => {
                self.field("table", table, Table::from_u32(0));
                self.field("unit", unit, 1);
            }
            Op::LongSum(LongSum::Add { access, key, is_repeated }) => {
                self.access(access);
                self.field("key", key, SpillKey { scope: 0, group: 0 });
                self.plain("repeated", is_repeated);
            }
            Op::LongSum(LongSum::Added { key, must_spill, may_be_shared }) => {
                self.field("key", key, SpillKey { scope: 0, group: 0 });
                self.plain("must_spill", must_spill);
                self.plain("may_be_shared", may_be_shared);
            }
            Op::LongSum(LongSum::Take { is_exact }) => self.plain("exact", is_exact),
            Op::Push { channel, reserved } => {
                self.channel(channel);
                self.plain("reserved", reserved);
            }
            Op::Pop(channel) | Op::PushBytes(channel) | Op::Claim(channel) | Op::PopBytes(channel) => {
                self.channel(channel)
            }
            Op::Reserve { tape } => self.plain("tape", tape),
            _ => {}
        }
    }

    fn wrap(&mut self, Wrap { no_unsigned, no_signed, exact }: &mut Wrap) {
        self.plain("nuw", no_unsigned);
        self.plain("nsw", no_signed);
        self.plain("exact", exact);
    }

    fn access(&mut self, Access { align, space, ordered, stable, keyed, merges, adds, zone }: &mut Access) {
        self.field("align", align, 1);
        self.field("space", space, Space::Primal);
        self.plain("ordered", ordered);
        self.plain("stable", stable);
        self.plain("keyed", keyed);
        self.plain("merges", merges);
        self.plain("adds", adds);
        self.plain("zone", zone);
    }

    fn channel(&mut self, Channel { tape, id }: &mut Channel) {
        let mut number = Some(*tape).filter(|&tape| tape != Channel::IN_FRAME);
        self.field("tape", &mut number, Some(0));
        *tape = number.unwrap_or(Channel::IN_FRAME);
        self.plain("channel", id);
    }

    /// The defaults are those of Rust's allocator.
    fn effect(&mut self, effect: &mut Effect) {
        match effect {
            Effect::Allocate { size, count, unit, align, on_stack } => {
                self.plain("size", size);
                self.plain("count", count);
                self.field("unit", unit, 1);
                self.field("align", align, Some(1));
                self.plain("on_stack", on_stack);
            }
            Effect::Reallocate { old_size, size, align } => {
                self.field("old_size", old_size, Some(1));
                self.field("size", size, 3);
                self.field("align", align, Some(2));
            }
            Effect::Free { size } => self.field("size", size, Some(1)),
            Effect::Ruled(rule) => self.field("rule", rule, Ruled::from_u32(0)),
            Effect::Opaque(summary) => self.summary(summary),
            Effect::Arithmetic | Effect::Discrete | Effect::LibraryValue | Effect::Exchange => {}
        }
    }

    fn summary(&mut self, summary: &mut Summary) {
        let base = if summary.barrier().is_some() { Summary::WORST } else { Summary::HARMLESS };
        macro_rules! fields {
            ($($field:ident)*) => {
                let Summary { $($field),* } = summary;
                $(self.field(stringify!($field), $field, base.$field);)*
            };
        }
        fields! {
            carries writes writes_outside calls_back sends receives parses waits locks result_size may_unwind
            is_repeatable
        }
    }

    pub fn notes(&mut self, notes: &mut Notes) {
        self.plain("primitive", &mut notes.primitive);
        self.plain("hint", &mut notes.hint);
        self.plain("threads", &mut notes.thread_use);
        self.plain("guard", &mut notes.guard);
        self.plain("known_callee", &mut notes.known_callee);
        self.plain("checkpoint", &mut notes.is_checkpoint);
        self.plain("unread", &mut notes.is_unread);
        self.plain("makes_shadow", &mut notes.makes_shadow);
        self.plain("if_full", &mut notes.if_full);
    }

    pub fn function(&mut self, kind: &mut FunctionKind, is_inactive: &mut bool) {
        self.field("kind", kind, FunctionKind::Plain);
        self.plain("inactive", is_inactive);
    }

    pub fn global(&mut self, GlobalData { kind, named_by, role, origin: _ }: &mut GlobalData) {
        self.field("kind", kind, GlobalKind::Mutable);
        self.field("named_by", named_by, NamedBy::Nobody);
        self.field("role", role, Role::Nothing);
    }

    pub fn rule(&mut self, RuleData { arity, forward, reverse, discard }: &mut RuleData) {
        self.plain("arity", arity);
        self.plain("forward", forward);
        self.plain("reverse", reverse);
        self.plain("discard", discard);
    }

    pub fn source_type(&mut self, SourceType { size, repeats, fields }: &mut SourceType) {
        self.plain("size", size);
        self.plain("repeats", repeats);
        self.plain("fields", fields);
    }

    pub fn program(&mut self, stops_at_refusal: &mut bool, is_coarse: &mut bool) {
        self.plain("stops_at_refusal", stops_at_refusal);
        self.plain("coarse", is_coarse);
    }
}
