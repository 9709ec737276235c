//! Which synapses exist, and what they transmit.

use hebb::model::{Connect, Delay, Projection, ShortTerm, Values};
use hebb::simulation::Weights;

use super::rule::Memory;
use super::{Reference, stated};

pub struct Synapse {
    pub pre: usize,
    pub post: usize,
    /// 0 while it is pruned.
    pub w: f64,
    pub alive: bool,
    /// In a recording of the weights.
    pub(super) place: usize,
    pub(super) delay: usize,
    /// The first step whose spikes it gets.
    pub(super) born: usize,
    /// One for each of the rule's states, even where neighbours hold the same.
    pub(super) states: Vec<Memory>,
    /// The release probability and the resources after the last arrival, and its step.
    release: (f64, f64, usize),
}

impl Synapse {
    pub(super) fn rest(&mut self) {
        self.release = (0.0, 1.0, 0);
    }

    /// The share of the weight that a spike transmits.
    fn release(&mut self, own: ShortTerm, now: usize, dt: f64) -> f64 {
        let (p, r, last) = self.release;
        let left = |tau: f64| (-((now - last) as f64) * dt / tau).exp();
        let (p, r) = (p * own.tau_facil.map_or(0.0, left), 1.0 - (1.0 - r) * left(own.tau_rec));
        let p = p + own.u * (1.0 - p);
        self.release = (p, r - p * r, now);
        p * r
    }
}

/// `(pre, post)` and the place in a list of values.
fn places(own: &Projection, drawn: &Weights) -> Vec<((usize, usize), usize)> {
    let (sources, targets) = (own.from.size(), own.to.size());
    let pairs: Vec<(usize, usize)> = match &own.connect {
        Connect::All => (0..sources * targets).map(|k| (k % sources, k / sources)).collect(),
        Connect::OneToOne => (0..sources).map(|k| (k, k)).collect(),
        Connect::Pairs(pairs) => pairs.iter().map(|&(pre, post)| (pre as usize, post as usize)).collect(),
        _ => drawn.entries().map(|(pre, post, _)| (pre, post)).collect(),
    };
    let allowed = |(pre, post): (usize, usize)| {
        own.self_connections
            || matches!(own.connect, Connect::Pairs(_))
            || own.from.range.start + pre != own.to.range.start + post
    };
    let mut places: Vec<_> = pairs.into_iter().zip(0..).filter(|&(pair, _)| allowed(pair)).collect();
    places.sort_unstable();
    places
}

pub(super) fn build(own: &Projection, drawn: &Weights) -> Vec<Synapse> {
    let states = own.rule.iter().flat_map(|rule| &rule.states);
    let synapse = |(rank, ((pre, post), place)): (usize, ((usize, usize), usize))| {
        let recorded = if own.connect == Connect::All { place } else { rank };
        let w = stated(&own.weights, place, [post, pre]).unwrap_or_else(|| drawn.values()[recorded]);
        let alive = !(w == 0.0 && own.prune.is_some() && matches!(own.weights, Values::List(_)));
        let delay = match &own.delay {
            Delay::Steps(steps) => *steps as usize,
            Delay::PerSynapse(values) => {
                (stated(values, place, [post, pre]).unwrap() + 1e-9).round() as usize
            }
        };
        let w = if alive { w.clamp(own.bounds[0], own.bounds[1]) } else { 0.0 };
        let states = states.clone().map(Memory::new).collect();
        Synapse { pre, post, w, alive, place: recorded, delay, born: 0, states, release: (0.0, 1.0, 0) }
    };
    places(own, drawn).into_iter().enumerate().map(synapse).collect()
}

impl Reference<'_> {
    /// Stage 3.
    pub(super) fn deliver(&mut self, k: usize) {
        let own = &self.circuit.projections[k];
        for s in 0..self.synapses[k].len() {
            let synapse = &mut self.synapses[k][s];
            let source = own.from.range.start + synapse.pre;
            let sent = self.now.checked_sub(synapse.delay);
            let Some(sent) = sent.filter(|&step| self.groups[own.from.population].fired(source, step)) else {
                continue;
            };
            // Short-term plasticity belongs to the axon, and goes on while the synapse is pruned.
            let share =
                own.short_term.map_or(1.0, |short_term| synapse.release(short_term, self.now, self.dt));
            if !synapse.alive || sent < synapse.born {
                continue;
            }
            let (jump, p, i) =
                (own.gain * synapse.w * share, own.to.population, own.to.range.start + synapse.post);
            if let Some(receptor) = own.receptor.filter(|&receptor| !self.is_held(p, i, receptor)) {
                self.groups[p].variables[i][receptor] += jump;
            }
            self.answer_arrival(k, s);
        }
    }

    /// The projections whose activity adds to this population's drive.
    fn driving(&self, p: usize) -> impl Iterator<Item = (usize, &Projection)> {
        let populations = &self.circuit.populations;
        let delivers_spikes =
            move |own: &Projection| populations[own.from.population].spikes() && populations[p].spikes();
        let all = self.circuit.projections.iter().enumerate();
        all.filter(move |(_, own)| {
            own.to.population == p && !populations[p].is_input() && !delivers_spikes(own)
        })
    }

    pub(super) fn undelayed_sources(&self, p: usize) -> impl Iterator<Item = usize> {
        self.driving(p).filter(|(_, own)| own.delay == Delay::Steps(0)).map(|(_, own)| own.from.population)
    }

    pub(super) fn transmit_rates(&mut self, p: usize) {
        for k in self.driving(p).map(|(k, _)| k).collect::<Vec<_>>() {
            let own = &self.circuit.projections[k];
            let mut product = vec![0.0; self.circuit.populations[p].size];
            for synapse in self.synapses[k].iter().filter(|synapse| synapse.alive) {
                let x = self.activity(own.from.population, synapse.delay)[own.from.range.start + synapse.pre];
                product[own.to.range.start + synapse.post] += synapse.w * x;
            }
            self.products[k] = product;
        }
    }

    /// `sum(gain * W x)`.
    pub(super) fn input(&self, p: usize) -> Vec<f64> {
        let mut input = vec![0.0; self.circuit.populations[p].size];
        for (k, own) in self.driving(p) {
            input.iter_mut().zip(&self.products[k]).for_each(|(sum, product)| *sum += own.gain * product);
        }
        input
    }
}
