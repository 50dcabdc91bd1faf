//! The code that the pass writes for one request.

use super::{Channel, FuncId, Function, Op, Table, Text};
use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// What the pass writes: functions that call each other with `CallGenerated`, and their messages.
#[derive(Clone, Default)]
pub struct Generated {
    pub functions: PrimaryMap<FuncId, Function>,
    pub texts: PrimaryMap<Text, String>,
    pub counters: Counters,
    known_texts: FxHashMap<String, Text>,
}

/// The numbers of the next channel and table. No two derivatives of a module share one.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    channels: u32,
    tables: u32,
}

impl Generated {
    pub fn new(counters: Counters) -> Self {
        Generated { counters, ..Generated::default() }
    }

    pub fn table(&mut self) -> Table {
        self.counters.tables += 1;
        Table::from_u32(self.counters.tables - 1)
    }

    pub fn text(&mut self, text: String) -> Text {
        *self.known_texts.entry(text).or_insert_with_key(|text| self.texts.push(text.clone()))
    }

    pub fn channel(&mut self, tape: u32) -> Channel {
        self.counters.channels += 1;
        Channel { tape, id: self.counters.channels - 1 }
    }

    /// A function, and all that it may call or take the address of.
    pub fn reached_from(&self, root: FuncId) -> Vec<FuncId> {
        let (mut found, mut seen, mut done) = (vec![root], FxHashSet::from_iter([root]), 0);
        while let Some(&id) = found.get(done) {
            done += 1;
            for data in self.functions[id].reachable_insts() {
                if let Op::CallGenerated(callee) | Op::AddressOf(callee) = data.op {
                    found.extend(seen.insert(callee).then_some(callee));
                }
            }
        }
        found
    }

    /// A number for a function that is still to be written.
    pub fn reserve(&mut self) -> FuncId {
        self.functions.push(Function::new(String::new(), None))
    }
}
