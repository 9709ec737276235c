//! Compiles a population and its incoming projections into programs and kernel settings.

mod eligibility;
mod events;
mod integrate;
mod link;
mod membrane;
mod neurons;
mod side;
mod slot;
mod states;
mod update;

pub use eligibility::EligibilityPlan;
pub use events::{EventPlan, Response};
pub use link::{ClockedPlan, Deferred, LinkPlan, Traits};
pub use membrane::Membrane;
pub use neurons::{Kind, NeuronPlan};
pub use side::SidePlan;
pub use slot::{Clock, Slot, in_slots};
pub use update::{Cell, Form, Fused, Interpreted, Update};

use crate::model::{Circuit, Network};

/// How one layer steps during one phase. A layer is a population with the projections that end on it.
pub struct LayerPlan {
    pub dt: f64,
    pub neurons: NeuronPlan,
    pub links: Vec<LinkPlan>,
}

/// The projections that end on `population`, by name, so that the file's order changes no sum.
pub fn incoming(circuit: &Circuit, population: usize) -> Vec<usize> {
    let projections = &circuit.projections;
    let mut links: Vec<usize> =
        (0..projections.len()).filter(|&k| projections[k].to.population == population).collect();
    links.sort_by_key(|&k| &projections[k].name);
    links
}

impl LayerPlan {
    pub fn new(network: &Network, phase: usize, population: usize) -> Self {
        let circuit = &network.phases[phase].circuit;
        let projections = incoming(circuit, population);
        let neurons = NeuronPlan::new(network, circuit, population, &projections);
        let links = (projections.iter().enumerate())
            .map(|(link, &projection)| LinkPlan::new(network, phase, projection, link, &neurons))
            .collect();
        Self { dt: network.step_length(), neurons, links }
    }
}
