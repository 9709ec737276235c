//! From a model to state, and the step. It does no I/O of its own and knows no rule by name.

mod archive;
mod batch;
mod crew;
mod draw;
mod edition;
mod events;
mod feed;
mod inputs;
mod layer;
mod matrix;
mod neurons;
mod observer;
mod outcome;
mod overflow;
mod overlaps;
mod plan;
mod recorder;
mod ring;
mod run;
mod schedule;
mod side;
mod signal;
mod simulation;
mod sizing;
mod spike_log;
mod state;
mod survey;
mod tracking;
mod wiring;

pub use batch::batches;
pub(crate) use draw::per_neuron;
pub use observer::Observer;
pub use outcome::*;
pub use simulation::{Detail, Simulation};
pub use sizing::{beyond_reach, memory_needed, synapse_count};
