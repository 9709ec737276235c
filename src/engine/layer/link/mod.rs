//! One projection's synapses onto one part, and what a step does to them.

mod passes;
mod scratch;

use std::io;
use std::ops::Range;

pub use scratch::Scratch;

use super::Shared;
use crate::engine::archive::Archive;
use crate::engine::events::{Surroundings, Synapses};
use crate::engine::feed::Feed;
use crate::engine::matrix::{Deferral, Eligibility, Matrix};
use crate::engine::neurons::Neurons;
use crate::engine::plan::{LinkPlan, Slot, Update};
use crate::engine::side::RuleSide;
use crate::engine::sizing::Storage;
use crate::equation::{Frame, Place};
use crate::model::Var;
use crate::simd::{Real, Simd};

pub struct Link<T: Real> {
    /// Among the layer's links.
    index: usize,
    /// The part's rows.
    rows: Range<usize>,
    pub matrix: Option<Matrix<T>>,
    pub synapses: Option<Synapses<T>>,
    pub side: RuleSide,
    /// Where the layout allows it, and whether this phase uses it.
    deferral: Option<Deferral<T>>,
    defers: bool,
    eligibility: Option<Eligibility>,
    /// Whether the layout lets that wait for a period's end.
    owes: bool,
    product: Option<Place>,
    /// The projection's, at hand for each step.
    gain: f64,
    receptor: usize,
    /// The step whose change still has to reach the weights. It waits for the next product, to share its pass.
    pending: Option<u64>,
    /// Runs of rows that are targets, each with the index of its first among the targets.
    targets: Vec<(Range<usize>, usize)>,
}

impl<T: Real> Link<T> {
    /// `size` is the population's.
    pub fn new(
        index: usize,
        plan: &LinkPlan,
        rows: Range<usize>,
        size: usize,
        matrix: Option<Matrix<T>>,
        synapses: Option<Synapses<T>>,
        storage: Storage,
    ) -> Self {
        let range = &plan.projection.to.range;
        let targets = (rows.start / size..rows.end.div_ceil(size)).filter_map(|point| {
            let (start, end) =
                ((point * size + range.start).max(rows.start), (point * size + range.end).min(rows.end));
            (start < end).then(|| (start - rows.start..end - rows.start, start - point * size - range.start))
        });
        Self {
            index,
            targets: targets.collect(),
            rows,
            deferral: matrix.as_ref().filter(|matrix| storage.defers && matrix.is_full()).map(Deferral::new),
            defers: false,
            eligibility: None,
            owes: storage.owes,
            matrix,
            synapses,
            side: RuleSide::default(),
            product: None,
            gain: 1.0,
            receptor: plan.projection.receptor.unwrap_or(0),
            pending: None,
        }
    }

    /// Takes on the plans of a phase. Row `k` follows `plans[k]`, or the last.
    pub fn configure(&mut self, plans: &[&LinkPlan], frame: &mut Frame<Slot>, dt: f64, now: u64) {
        let plan = plans[0];
        if let (Some(clocked), Some(matrix)) = (&plan.clocked, &mut self.matrix) {
            let indices = frame.register(Slot::Rule(self.index, Var::I));
            for (rows, first) in &self.targets {
                indices[rows.clone()].iter_mut().zip(*first..).for_each(|(index, i)| *index = i as f64);
            }
            let sides: Vec<_> = plans.iter().filter_map(|plan| Some(&plan.clocked.as_ref()?.post)).collect();
            self.side.configure(&sides, frame, dt);
            for &(state, initial, _) in &clocked.own_states {
                if !matrix.states.contains_key(&state) {
                    matrix.start_state(state, initial);
                }
            }
        }
        self.gain = plan.projection.gain;
        self.defers = self.deferral.is_some() && plan.deferred().is_some();
        if let (Some(deferral), Some(matrix), false) = (&mut self.deferral, &mut self.matrix, self.defers) {
            deferral.close(matrix);
        }
        self.configure_eligibility(plan, frame);
        self.product = plan.traits.product.then(|| frame.place(Slot::Product(self.index)));
        if let (Some(events), Some(synapses)) = (&plan.events, &mut self.synapses) {
            synapses.configure(events, plan.projection.bounds, frame, now);
        }
    }

    fn configure_eligibility(&mut self, plan: &LinkPlan, frame: &mut Frame<Slot>) {
        let (Some(matrix), Some(clocked)) = (&mut self.matrix, &plan.clocked) else { return };
        let own = if let Update::Eligibility(own) = &clocked.update { Some(own) } else { None };
        if let Some(mut before) =
            self.eligibility.take_if(|before| !own.is_some_and(|own| before.is_like(own)))
        {
            matrix.stop_showing();
            before.settle(matrix, frame);
        }
        if let (Some(own), None) = (own, &self.eligibility) {
            let owed = frame.place(Slot::Owed(self.index));
            self.eligibility = Some(Eligibility::new(own, plan.projection.bounds, self.owes, owed));
        }
    }

    /// Carries a step's spikes and activity across the synapses: stages 3 and 4, and the product of stage 6.
    #[inline(always)]
    pub fn transmit<S: Simd>(
        &mut self,
        simd: S,
        shared: &Shared<T>,
        step: u64,
        (neurons, fired): (&Neurons, &[u32]),
        frame: &mut Frame<Slot>,
        scratch: &mut Scratch<T>,
    ) {
        let gain = self.gain * neurons.boost(self.receptor);
        let arrivals = &shared.feeds[self.index].arrivals;
        let is_done = match &mut self.synapses {
            Some(synapses) => synapses.coast(simd, step, (gain, !fired.is_empty()), arrivals, frame),
            None => false,
        };
        if !is_done {
            self.transmit_in_full(shared, step, (gain, fired), frame, scratch);
        }
    }

    #[inline(never)]
    fn transmit_in_full(
        &mut self,
        shared: &Shared<T>,
        step: u64,
        (gain, fired): (f64, &[u32]),
        frame: &mut Frame<Slot>,
        scratch: &mut Scratch<T>,
    ) {
        let (plan, source) = (&shared.plan.links[self.index], &shared.feeds[self.index]);
        self.matrix.iter_mut().for_each(Matrix::stop_showing);
        if self.synapses.is_some() && self.pending.is_some() {
            self.pass(shared, None, frame, scratch);
        }
        if let Some(synapses) = &mut self.synapses {
            let (link, first, matrix) = (self.index, self.rows.start, self.matrix.as_mut());
            let mut around = Surroundings {
                step,
                gain,
                dt: shared.plan.dt,
                plan,
                link,
                first,
                frame,
                matrix,
                eligibility: self.eligibility.as_ref(),
                source,
            };
            synapses.step(fired, &mut around);
        }
        if self.product.is_some() || self.pending.is_some() {
            self.pass(shared, self.product.map(|_| step), frame, scratch);
        }
    }

    /// The target's side of stage 7. The weights follow in the next pass.
    #[inline(always)]
    pub fn learn(&mut self, shared: &Shared<T>, step: u64, fired: &[u32], frame: &mut Frame<Slot>) {
        if self.matrix.is_none() {
            return;
        }
        let plan = &shared.plan.links[self.index];
        self.side.step(frame, step, |var, out| load(shared, plan, var, step, fired, &self.targets, out));
        self.pending = Some(step);
    }

    /// Forgets recent activity.
    pub fn reset(&mut self, plan: &LinkPlan, frame: &mut Frame<Slot>) {
        self.product.iter().for_each(|&product| frame[product].fill(0.0));
        self.synapses.iter_mut().for_each(Synapses::reset);
        if let (Some(clocked), Some(matrix)) = (&plan.clocked, &mut self.matrix) {
            RuleSide::reset(&clocked.post, frame);
            let fleeting = clocked.own_states.iter().filter(|(.., fleeting)| *fleeting);
            fleeting.for_each(|&(state, initial, _)| matrix.start_state(state, initial));
        }
    }

    pub fn archive(
        &mut self,
        plan: &LinkPlan,
        feed: &Feed<T>,
        frame: &mut Frame<Slot>,
        now: u64,
        archive: &mut Archive,
    ) -> io::Result<()> {
        self.matrix.iter_mut().for_each(Matrix::stop_showing);
        self.deferral.iter_mut().try_for_each(|deferral| deferral.archive(archive))?;
        self.eligibility.iter_mut().try_for_each(|eligibility| eligibility.archive(frame, archive))?;
        self.product.iter().try_for_each(|&product| archive.numbers(&mut frame[product]))?;
        if let (Some(clocked), Some(matrix), true) = (&plan.clocked, &mut self.matrix, plan.traits.plastic) {
            self.side.archive(&clocked.post, frame, now, archive)?;
            matrix.archive(clocked.own_states.iter().map(|(state, ..)| *state), archive)?;
        }
        self.show(feed, now, frame);
        self.synapses.iter_mut().try_for_each(|synapses| synapses.archive(plan.traits.plastic, archive))
    }
}

/// Writes what a rule reads of its targets, or of another population, to their rows.
fn load<T: Real>(
    shared: &Shared<T>,
    plan: &LinkPlan,
    var: Var,
    step: u64,
    fired: &[u32],
    targets: &[(Range<usize>, usize)],
    out: &mut [f64],
) {
    let to = &plan.projection.to;
    let activity = |population: usize| {
        shared.signals[population].activity.as_ref().expect("what is read is kept").row(step)
    };
    let values = match var {
        Var::Activity(population) => activity(population),
        Var::Y => &activity(to.population)[to.range.clone()],
        _ => {
            out.fill(0.0);
            return fired.iter().for_each(|&row| out[row as usize] = 1.0);
        }
    };
    match values {
        [value] => out.fill(*value),
        _ => targets
            .iter()
            .for_each(|(rows, first)| out[rows.clone()].copy_from_slice(&values[*first..][..rows.len()])),
    }
}
