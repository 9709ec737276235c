//! The state of a network, and its steps.

use std::io;
use std::ops::Range;

use super::archive::Archive;
use super::crew::Crew;
use super::edition::Edition;
use super::inputs::Input;
use super::layer::{self, Call, Layer};
use super::overlaps::BLOCK;
use super::plan::incoming;
use super::schedule::{Schedule, Stage, Task};
use super::signal::{Channel, Signal, SpikeTrace};
use super::sizing::depth;
use crate::model::Network;

/// Less work than this, about six microseconds, is done sooner than it is shared.
const WORTH_SHARING: f64 = 1.2e5;

/// Each list has an entry for each population.
pub struct State {
    /// The steps done.
    pub now: u64,
    /// The most steps of one [`step`](Self::step).
    block: u64,
    /// What it best ends at a multiple of.
    grain: u64,
    /// From this step on, layers keep their first neurons' variables.
    pub probe_from: Vec<u64>,
    pub inputs: Vec<Option<Input>>,
    pub layers: Vec<Option<Box<dyn Layer>>>,
    pub signals: Vec<Signal>,
    stages: Vec<Stage>,
    crew: Crew,
    /// For each projection, its target and its place among the links there.
    links: Vec<(usize, usize)>,
}

impl State {
    /// Several `points` share their inputs, and lie side by side in their one layer.
    pub fn new(points: &[Network], edition: Edition) -> Self {
        let (network, depth) = (&points[0], depth(&points[0]));
        let circuit = network.circuit();
        let layers: Vec<_> = (0..circuit.populations.len())
            .map(|population| layer::build(points, population, depth, edition))
            .collect();
        let Schedule { stages, reach } = Schedule::new(network, &layers);
        // A whole number of the shortest window, which is the costliest to leave half used.
        let shortest = stages.iter().map(|stage| stage.window).fold(depth - 1, u64::min);
        let block = (depth - 1) / shortest * shortest;
        let signals = circuit.populations.iter().zip(&reach).map(|(population, reach)| {
            let trace =
                population.spikes().then(|| SpikeTrace::new(network.step_length(), population.activity_tau));
            Signal::new(
                population.size * if population.is_input() { 1 } else { points.len() },
                trace,
                block,
                reach,
            )
        });
        let links = circuit.projections.iter().enumerate().map(|(k, projection)| {
            (
                projection.to.population,
                incoming(circuit, projection.to.population).iter().take_while(|&&other| other != k).count(),
            )
        });
        let inputs =
            circuit.populations.iter().map(|population| Input::new(network, population, 0)).collect();
        let probe_from = vec![u64::MAX; layers.len()];
        let mut state = Self {
            now: 0,
            block,
            grain: if layers.iter().flatten().any(|layer| layer.defers()) { BLOCK as u64 } else { 1 },
            probe_from,
            inputs,
            layers,
            signals: signals.collect(),
            stages,
            crew: Crew::default(),
            links: links.collect(),
        };
        state.configure(points, 0, 0);
        state.reset();
        state
    }

    /// Takes on a phase that starts at step `start`, after the one before it.
    pub fn configure(&mut self, points: &[Network], phase: usize, start: u64) {
        self.catch_up();
        let network = &points[0];
        for (index, population) in network.phases[phase].circuit.populations.iter().enumerate() {
            if phase > 0 && *population != network.phases[phase - 1].circuit.populations[index] {
                self.inputs[index] = Input::new(network, population, start);
            }
            let signal = &mut self.signals[index];
            signal.trace =
                signal.trace.map(|_| SpikeTrace::new(network.step_length(), population.activity_tau));
            let activity = (!population.is_input() && !population.spikes()).then_some(Channel::Activity);
            let channels = activity
                .into_iter()
                .chain(signal.variables.keys().map(|&variable| Channel::Variable(variable)));
            if let Some(layer) = &mut self.layers[index] {
                layer.configure(points, phase, channels.collect());
            }
        }
    }

    /// The layer that a projection ends on, and its link there.
    pub fn link(&self, projection: usize) -> (&dyn Layer, usize) {
        let (population, link) = self.links[projection];
        (self.layers[population].as_deref().expect("a target has a layer"), link)
    }

    pub fn link_mut(&mut self, projection: usize) -> (&mut dyn Layer, usize) {
        let (population, link) = self.links[projection];
        (self.layers[population].as_deref_mut().expect("a target has a layer"), link)
    }

    /// The furthest that one [`step`](Self::step) can go.
    pub fn horizon(&self) -> u64 {
        (self.now + self.block) / self.grain * self.grain
    }

    /// Goes on to step `end`, which is not beyond the horizon. The signals then show all those steps.
    /// `stops` tells that the state will be settled there.
    pub fn step(&mut self, end: u64, stops: bool) {
        self.signals.iter_mut().for_each(|signal| signal.trim(self.now));
        let stages = std::mem::take(&mut self.stages);
        for stage in &stages {
            let mut first = self.now;
            while first < end {
                let steps = first..end.min(first.saturating_add(stage.window));
                first = steps.end;
                stage.waves.iter().for_each(|wave| self.run_wave(wave, steps.clone(), stops && first == end));
            }
        }
        (self.stages, self.now) = (stages, end);
    }

    /// Lets `act` have the `chosen` layers take about so many `steps`, on several threads if that pays.
    fn for_layers(
        &mut self,
        steps: u64,
        chosen: impl Fn(usize) -> bool,
        act: impl for<'a> Fn(&'a mut dyn Layer, Call<'a, '_>),
    ) {
        let members = (0..self.layers.len())
            .filter(|&population| chosen(population))
            .flat_map(|population| &self.layers[population]);
        let (work, parts) =
            members.fold((0.0, 0), |(work, parts), layer| (work + layer.work(), parts + layer.parts()));
        let is_shared = parts > 1 && work * steps as f64 > WORTH_SHARING && rayon::current_num_threads() > 1;
        let mut jobs = Vec::new();
        for (population, layer) in
            self.layers.iter_mut().enumerate().filter(|(population, _)| chosen(*population))
        {
            let call = Call {
                signals: &self.signals,
                probe_from: self.probe_from[population],
                jobs: is_shared.then_some(&mut jobs),
            };
            if let Some(layer) = layer.as_deref_mut() {
                act(layer, call);
            }
        }
        if !jobs.is_empty() {
            self.crew.share(jobs);
        }
    }

    fn run_wave(&mut self, wave: &[Task], steps: Range<u64>, stops: bool) {
        let is_member = |population| wave.contains(&Task::Layer(population));
        self.for_layers(steps.end - steps.start, is_member, |layer, call| {
            layer.advance(steps.clone(), stops, call)
        });
        let Self { layers, signals, inputs, .. } = self;
        for &task in wave {
            match task {
                Task::Input(k) => {
                    inputs[k].iter_mut().for_each(|input| input.advance(steps.clone(), k, signals))
                }
                Task::Layer(k) => {
                    layers[k].iter().for_each(|layer| layer.publish(steps.clone(), &mut signals[k]))
                }
            }
        }
    }

    /// Completes the latest step, so that all state can be read.
    pub fn settle(&mut self) {
        let now = self.now;
        self.for_layers(1, |_| true, |layer, call| layer.settle(now, call));
    }

    /// Settles, and brings every weight up to date.
    pub fn catch_up(&mut self) {
        self.settle();
        self.layers.iter_mut().flatten().for_each(|layer| layer.catch_up());
    }

    /// Returns all activity to its initial state, and keeps what was learned.
    pub fn reset(&mut self) {
        self.catch_up();
        for (signal, layer) in self.signals.iter_mut().zip(&mut self.layers) {
            signal.reset(self.now);
            layer.iter_mut().for_each(|layer| layer.reset(self.now, signal));
        }
    }

    pub fn flush_subnormals(&mut self) {
        self.settle();
        self.layers.iter_mut().flatten().for_each(|layer| layer.flush_subnormals());
    }

    /// The state must have caught up, and `now` be the step that is saved or loaded.
    pub fn archive(&mut self, archive: &mut Archive) -> io::Result<()> {
        self.inputs.iter_mut().flatten().try_for_each(|input| input.archive(archive))?;
        self.signals.iter_mut().try_for_each(|signal| signal.archive(self.now, archive))?;
        self.layers.iter_mut().flatten().try_for_each(|layer| layer.archive(self.now, archive))
    }
}
