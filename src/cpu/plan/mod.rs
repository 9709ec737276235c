//! Compiles a layer's code into programs and kernel settings. Parameters stay symbolic in all of them.

mod events;
mod link;
mod neurons;
mod side;
mod slot;
mod update;

use std::sync::Arc;

pub use events::{EventPlan, Response};
pub use link::{ClockedPlan, Deferred, LinkPlan};
pub use neurons::{MOST_RECEPTORS, NeuronPlan};
pub use side::SidePlan;
pub use slot::{Clock, Slot, in_slots};
pub use update::{Cell, EligibilityPlan, Fused, Interpreted, Update, UpdateForm};

use super::FastPaths;
use crate::ir::{Code, Name, Parameters, Structure};
use crate::model::{Side, Var};

/// How a population steps, with the projections that end on it.
pub struct LayerPlan {
    pub code: Arc<Code>,
    pub dt: f64,
    pub neurons: NeuronPlan,
    pub links: Vec<LinkPlan>,
}

impl LayerPlan {
    pub fn new(structure: &Structure, population: usize, code: &Arc<Code>, allowed: FastPaths) -> Self {
        let neurons = NeuronPlan::new(&code.neurons, allowed);
        let links = structure.incoming[population].iter().zip(&code.rules).enumerate();
        let links = links
            .map(|(link, (&index, rule))| LinkPlan::new(structure, [index, link], rule, &neurons, allowed));
        Self { code: code.clone(), dt: structure.dt, links: links.collect(), neurons }
    }

    /// Takes on the settings that all rows of a layer share.
    pub fn set(&mut self, parameters: &Parameters) {
        for ((link, rule), projection) in
            self.links.iter_mut().zip(&self.code.rules).zip(&parameters.projections)
        {
            link.set(rule, projection, &parameters.numbers);
        }
    }

    /// Whether a reset or a rule reads or sets any of the neurons' variables but the voltage.
    pub fn touches_receptors(&self) -> bool {
        let mut reads = self.links.iter().flat_map(|link| &link.needs.reads);
        let mut resets = self.code.neurons.reset.iter();
        reads.any(|var| matches!(var, Var::Neuron(Side::Post, 1..)))
            || resets.any(|(k, value)| *k > 0 || value.reads(|name| matches!(name, Name::Variable(1..))))
    }

    /// The numbers on the source's side of its rules, which the rows of a tile share.
    pub fn source_numbers(&self, parameters: &Parameters) -> Vec<u64> {
        let sides = self.links.iter().filter_map(|link| Some(&link.clocked.as_ref()?.pre));
        sides.flat_map(|side| side.constants(&parameters.numbers)).map(f64::to_bits).collect()
    }
}
