//! Whole-program analysis of one request. It reads the program and changes nothing.
//!
//! [`flow`] finds what varies and what points where, [`activity`] what of that matters, [`classes`] how its derivative
//! is stored, and [`stability`] what the reverse sweep may read again.

pub mod accesses;
pub mod activity;
pub mod callbacks;
pub mod classes;
pub mod copies;
mod dispatch;
mod distances;
mod escapes;
pub mod fact;
pub mod final_stores;
pub mod flow;
mod guarded;
mod independence;
pub mod instances;
mod markers;
pub mod memory;
mod numbers;
pub mod offsets;
mod primitives;
mod print;
pub mod regions;
pub mod request;
pub mod scratch;
pub mod stability;
pub mod stopped;
mod stopped_writes;
mod summaries;
mod text;
mod transfer;
mod typing;
mod untyped;
pub mod uses;

use crate::ir::{Access, FuncId, Program, Type};
use accesses::Write;
use activity::{Activity, Touch};
use classes::{Classes, Demotion};
use cranelift_entity::SecondaryMap;
use fact::Object;
use final_stores::FinalStore;
use flow::Flow;
use instances::{Node, Site};
use memory::Kind;
use offsets::Offsets;
use stability::Stability;
use untyped::Untyped;

pub struct Analysis<'p> {
    pub flow: Flow<'p>,
    pub activity: Activity,
    pub classes: Classes,
    pub untyped: Untyped,
    pub stability: Stability,
    /// These wait until the reverse sweep has ended. The last comes first.
    pub final_stores: Vec<FinalStore>,
    pub takes_seeds_first: bool,
    zones: SecondaryMap<Object, u8>,
}

/// How a value's derivative is carried.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Constant,
    /// As this many tangents of a float type. An integer that only moves floats has one for each.
    Tangents(Type, usize),
    /// As a value of the same size that holds shadow pointers and handles.
    Shadow,
}

impl<'p> Analysis<'p> {
    pub fn new(program: &'p Program, root: FuncId, force_fallback: bool) -> Self {
        let flow = Flow::solve(program, root);
        let moves = flow.instances.moves();
        let activity = Activity::new(&flow, &moves);
        let classes = Classes::new(&flow, &activity, &moves, force_fallback);
        let final_stores = final_stores::find(&flow);
        let stability = Stability::new(&flow, &final_stores);
        // A C caller may have passed one shadow twice, so all of those are in zone zero.
        let mut zones = SecondaryMap::new();
        let has_zone =
            |&object: &Object| activity.is_shadowed(object) && !matches!(flow.memory.kind(object), Kind::Caller);
        flow.memory
            .objects
            .keys()
            .filter(has_zone)
            .zip((1..Access::ZONES).cycle())
            .for_each(|(object, zone)| zones[object] = zone);
        let untyped = Untyped::find(&flow, &moves);
        let mut analysis =
            Analysis { flow, activity, classes, untyped, stability, final_stores, takes_seeds_first: false, zones };
        analysis.takes_seeds_first = analysis.can_take_seeds_first();
        analysis
    }

    pub fn form(&self, node: Node) -> Form {
        let (fact, ty) = (&self.flow.facts[node], self.flow.instances.node_types[node]);
        if self.activity.has_shadow(fact) {
            return Form::Shadow;
        }
        if !self.activity.is_active(node) {
            return Form::Constant;
        }
        match fact.variation.float() {
            Some(float) if ty.is_float() || self.classes.demotion(node).is_none() => {
                Form::Tangents(float, (ty.bits() / float.bits()) as usize)
            }
            _ => Form::Shadow,
        }
    }

    /// Whether the instance, or what it calls, has derivatives in `f32`.
    pub fn has_narrow_tangents(&self, instance: instances::Instance) -> bool {
        let instances = &self.flow.instances;
        let mut sites = instances.below(Some(instance)).into_iter().flat_map(|inner| instances.sites_of(inner));
        sites.any(|site| site.results().any(|it| matches!(self.form(it), Form::Tangents(Type::F32, _))))
    }

    pub fn touch(&self, site: Site<'_>, pointer: Node, size: i64) -> Touch {
        self.activity.touch(&self.flow, site, pointer, size)
    }

    /// What an instruction writes, if that may cover active floats.
    pub fn float_write(&self, site: Site<'_>) -> Option<Write> {
        self.flow.write_at(site).filter(|write| self.touch(site, write.to, write.size).floats)
    }

    /// The objects with a shadow that a pointer may point to.
    pub fn shadowed(&self, pointer: Node) -> impl Iterator<Item = Object> + '_ {
        self.flow.facts[pointer].objects().filter(|&object| self.activity.is_shadowed(object))
    }

    /// Why an object uses handles, if it does.
    pub fn demotion_of(&self, object: Object) -> Option<Demotion> {
        self.classes.demotion(self.activity.object_node(object))
    }

    /// Whether the active floats that an access through this pointer touches are tracked by handles.
    pub fn uses_handles(&self, pointer: Node) -> bool {
        self.demotion_behind(pointer).is_some()
    }

    pub fn demotion_behind(&self, pointer: Node) -> Option<Demotion> {
        self.shadowed(pointer).find_map(|object| self.demotion_of(object))
    }

    /// Pointers of different zones have shadows that never overlap.
    pub fn zone(&self, pointer: Node) -> Option<u8> {
        let mut zones = self.zones(pointer);
        zones.next().filter(|&first| zones.all(|other| other == first))
    }

    pub fn zones(&self, pointer: Node) -> impl Iterator<Item = u8> + '_ {
        self.shadowed(pointer).map(|object| self.zones[object])
    }

    /// Where an object's active floats may be.
    pub fn float_places(&self, object: Object) -> Vec<(Offsets, Type)> {
        let mut places: Vec<(Offsets, Type)> = Vec::new();
        for cell in
            self.flow.memory.objects[object].cells.iter().filter(|cell| self.activity.holds_floats(object, cell))
        {
            let Some((at, float)) = cell.at.within(0, i64::MAX).zip(cell.holds.variation.float()) else { continue };
            let includes = |whole: Offsets, part: Offsets| whole.join(part) == whole;
            if !places.iter().any(|place| includes(place.0, at)) {
                places.retain(|place| !includes(at, place.0));
                places.push((at, float));
            }
        }
        places
    }

    /// Whether nothing changes or frees what an operand points to from here on.
    pub fn is_stable(&self, site: Site<'_>, operand: usize) -> bool {
        self.stability.is_stable(&self.flow.facts[site.arg(operand)], site.tick)
    }
}
