//! The source's side of a projection, worked out once for all of the target's rows.

mod arrivals;
mod packed;

use std::io;
use std::ops::Range;

use super::archive::{Archive, ensure};
use super::overlaps::Overlaps;
use super::plan::{Deferred, LinkPlan, Slot};
use super::ring::Ring;
use super::side::RuleSide;
use super::signal::{Channel, Signal};
use super::sizing::Storage;
use super::spike_log::SpikeLog;
use super::wiring::Axons;
use crate::equation::Frame;
use crate::model::{Delay, Endpoint, Var};
use crate::simd::*;

pub struct Feed<T: Real> {
    from: Endpoint,
    pub axons: Option<Axons>,
    pub width: usize,
    /// The shortest and the longest.
    pub delays: [u64; 2],
    /// The axons on which spikes arrive in each step that has been prepared.
    pub arrivals: SpikeLog,
    /// With a delay for each synapse: the axons that spikes are on, by the step of their arrival.
    in_flight: Vec<Vec<u32>>,
    has_spikes: bool,
    /// Whether nothing reads or keeps anything of this side from step to step.
    is_idle: bool,
    /// Whether the source's own history is all that is read, just as it is.
    reads_history: bool,
    frame: Frame<Slot>,
    side: RuleSide,
    /// For each operand, a ring of `depth` rows. Each row has room for a 0 after its columns.
    rings: Vec<Vec<Line<T>>>,
    depth: u64,
    lines: usize,
    /// Points of a sweep whose rules differ on this side each have a copy of it. A row holds them all.
    copies: usize,
    /// Whether the matrices are packed, and so gather their operands.
    pub packed: bool,
    /// For each operand and column, the ring's steps side by side. Empty unless that pays.
    transposed: Vec<Vec<Line<T>>>,
    /// Where steps come singly: each column's `v` of the step before, and its `x`. One load then serves both.
    pub pairs: Vec<[T; 2]>,
    /// The operand `v`, if the phase's passes can read pairs.
    paired: Option<usize>,
    /// Where changes may be deferred.
    pub overlaps: Option<Overlaps<T>>,
    /// What the phase defers, if it does.
    deferred: Option<Deferred>,
}

impl<T: Real> Feed<T> {
    /// `depth` is a power of two above the number of steps that are prepared at a time.
    pub fn new(
        plan: &LinkPlan,
        axons: Option<Axons>,
        has_spikes: bool,
        storage: Storage,
        [depth, copies]: [usize; 2],
    ) -> Self {
        let (from, packed) = (plan.projection.from.clone(), plan.traits.clocked && storage.packed);
        let width = axons.as_ref().map_or(from.size(), |axons| axons.sources.len());
        let delays = match (&plan.projection.delay, &axons) {
            (Delay::Steps(delay), _) => [*delay; 2],
            (_, axons) => {
                let delays = || axons.iter().flat_map(|axons| &axons.delays).map(|&delay| u64::from(delay));
                [delays().min().unwrap_or(0), delays().max().unwrap_or(0)]
            }
        };
        let in_flight = if axons.is_some() {
            vec![Vec::new(); (delays[1] - delays[0] + 1).next_power_of_two() as usize]
        } else {
            Vec::new()
        };
        let (lines, depth) = (copies * lines_for::<T>(width + usize::from(packed)).max(1), depth as u64);
        let (frame, side) = (Frame::new(lines * T::LANES / f64::LANES), RuleSide::default());
        let (arrivals, rings, transposed) = (SpikeLog::default(), Vec::new(), Vec::new());
        Self {
            from,
            axons,
            width,
            delays,
            arrivals,
            in_flight,
            has_spikes,
            is_idle: true,
            reads_history: false,
            frame,
            side,
            rings,
            depth,
            lines,
            copies,
            packed,
            pairs: Vec::new(),
            paired: None,
            transposed,
            overlaps: storage.defers.then(|| Overlaps::new(lines, depth as usize)),
            deferred: None,
        }
    }

    /// Takes on a phase, with a plan for each copy. `is_prompt` tells that the target is of rate neurons.
    pub fn configure(&mut self, plans: &[&LinkPlan], dt: f64, is_prompt: bool) {
        let plan = plans[0];
        let Some(clocked) = &plan.clocked else { return };
        let is_read_by_events = plan.events.iter().any(|events| !events.operands.is_empty());
        self.is_idle = !plan.sweeps() && !is_read_by_events && clocked.pre.states.is_empty();
        let is_plain =
            clocked.pre.operands.len() == 1 && clocked.pre.states.is_empty() && self.axons.is_none();
        self.paired = plan.paired().filter(|_| self.packed && is_prompt);
        self.deferred = plan.deferred().filter(|_| self.overlaps.is_some());
        self.reads_history = is_plain
            && self.deferred.is_none()
            && is_prompt
            && !self.packed
            && self.copies == 1
            && T::LANES == f64::LANES
            && plan.traits.reads_whole_source;
        let (stride, sources) =
            (self.stride(), (0..self.width).map(|axon| self.source_of(axon) as f64).collect::<Vec<_>>());
        for indices in self.frame.register(Slot::Rule(clocked.pre.link, Var::J)).chunks_mut(stride) {
            indices[..self.width].copy_from_slice(&sources);
        }
        let sides = plans.iter().filter_map(|plan| Some(&plan.clocked.as_ref()?.pre));
        let each = if self.copies == 1 { 1 } else { stride };
        self.side.configure(
            &sides.flat_map(|side| std::iter::repeat_n(side, each)).collect::<Vec<_>>(),
            &mut self.frame,
            dt,
        );
        self.rings.resize_with(self.side.operands.len(), || T::zeros(self.lines * self.depth as usize));
    }

    /// The distance between the copies of a column.
    pub fn stride(&self) -> usize {
        self.lines / self.copies * T::LANES
    }

    /// The rows of an operand.
    #[inline(always)]
    pub fn ring<'a>(&'a self, operand: usize, signals: &'a [Signal]) -> Ring<'a, T> {
        match signals[self.from.population].activity.as_ref().filter(|_| self.reads_history) {
            Some(history) => {
                let (rows, mask) = history.ring();
                Ring { rows: bytemuck::cast_slice(rows), lines: self.lines, mask, delay: self.delays[0] }
            }
            None => Ring { rows: &self.rings[operand], lines: self.lines, mask: self.depth - 1, delay: 0 },
        }
    }

    #[inline]
    pub fn source_of(&self, axon: usize) -> usize {
        self.axons.as_ref().map_or(axon, |axons| axons.sources[axon] as usize)
    }

    /// Where a step lies in each ring.
    #[inline(always)]
    fn row(&self, step: u64) -> Range<usize> {
        let start = (step & (self.depth - 1)) as usize * self.lines;
        start..start + self.lines
    }

    #[inline(always)]
    pub fn operand(&self, operand: usize, step: u64) -> &[Line<T>] {
        &self.rings[operand][self.row(step)]
    }

    /// Works out `steps`, which follow on those of the last call.
    pub fn prepare(&mut self, steps: Range<u64>, signals: &[Signal], with_overlaps: bool) {
        let source = &signals[self.from.population];
        self.prepare_arrivals(steps.clone(), source);
        if self.is_idle || self.reads_history {
            return;
        }
        dispatch!(simd => {
            for step in steps.clone() {
                self.work_out(simd, step, source);
                if with_overlaps {
                    self.overlap(simd, step);
                }
            }
        });
        if self.packed {
            self.prepare_tables(steps);
        }
    }

    #[inline(always)]
    fn work_out<S: Simd>(&mut self, simd: S, step: u64, source: &Signal) {
        let stride = self.stride();
        let Self { from, axons, delays, arrivals, width, .. } = self;
        self.side.step_inline(
            &mut self.frame,
            step,
            #[inline(always)]
            |var, out| {
                if let Var::Trace(_) = var {
                    out.fill(0.0);
                    return arrivals.at(step).iter().for_each(|&axon| out[axon as usize] = 1.0);
                }
                let channel = if let Var::Neuron(_, variable) = var {
                    Channel::Variable(variable)
                } else {
                    Channel::Activity
                };
                let Some(history) = source.history(channel) else { return };
                match axons {
                    None if *width == source.size => {
                        let lines = history.lines(step.wrapping_sub(delays[0]));
                        for copy in out.chunks_exact_mut(stride) {
                            for (out, line) in copy.as_chunks_mut::<8>().0.iter_mut().zip(lines) {
                                f64::load(simd, line).store_array(out);
                            }
                        }
                    }
                    None => {
                        let values = &history.row(step.wrapping_sub(delays[0]))[from.range.clone()];
                        out.chunks_exact_mut(stride).for_each(|copy| copy[..*width].copy_from_slice(values));
                    }
                    Some(axons) => {
                        for (out, (&source, &delay)) in
                            out.iter_mut().zip(axons.sources.iter().zip(&axons.delays))
                        {
                            *out = history.row(step.wrapping_sub(delay.into()))
                                [from.range.start + source as usize];
                        }
                    }
                }
            },
        );
        let span = self.row(step);
        for (ring, &place) in self.rings.iter_mut().zip(&self.side.operands) {
            let row = &mut ring[span.clone()];
            keep::<T, S>(simd, self.frame.lines_at(place), (self.copies - 1) * stride + self.width, row);
        }
    }

    #[inline(always)]
    fn overlap<S: Simd>(&mut self, simd: S, step: u64) {
        let span = self.row(step);
        if let (Some(overlaps), Some(Deferred { operand })) = (&mut self.overlaps, self.deferred) {
            let row = |operand: usize| &self.rings[operand][span.clone()];
            overlaps.add(simd, step, row(0), operand.map(row));
        }
    }

    /// The first neurons' values of a state of the rule, if it is this side's.
    pub fn state(&self, link: usize, state: usize) -> Option<&[f64]> {
        self.frame.find(Slot::Rule(link, Var::State(state))).map(|place| &self.frame[place][..self.width])
    }

    pub fn frame(&mut self) -> &mut Frame<Slot> {
        &mut self.frame
    }

    pub fn reset(&mut self, plan: &LinkPlan) {
        self.in_flight.iter_mut().for_each(Vec::clear);
        plan.clocked.iter().for_each(|clocked| RuleSide::reset(&clocked.pre, &mut self.frame));
    }

    pub fn archive(&mut self, plan: &LinkPlan, now: u64, archive: &mut Archive) -> io::Result<()> {
        for axons in &mut self.in_flight {
            archive.value(axons)?;
            ensure(axons.iter().all(|&axon| (axon as usize) < self.width))?;
        }
        self.overlaps.iter_mut().try_for_each(|overlaps| overlaps.archive(now, archive))?;
        plan.clocked
            .iter()
            .try_for_each(|clocked| self.side.archive(&clocked.pre, &mut self.frame, now, archive))
    }
}

/// Writes the first `width` of `values` to `row`, and zeros after them.
#[inline(always)]
fn keep<T: Real, S: Simd>(simd: S, values: &[Line], width: usize, row: &mut [Line<T>]) {
    let (last, wide) = (row.len() - 1, T::LANES / f64::LANES);
    for (line, values) in row[..last].iter_mut().zip(values.chunks_exact(wide)) {
        T::store(T::narrow(simd, values), line);
    }
    let filled =
        <Vector<T, S> as SimdBase<S>>::Mask::from_bitmask(simd, (1 << (width - last * T::LANES)) - 1);
    T::store(filled.select(T::narrow(simd, &values[last * wide..]), T::splat(simd, 0.0)), &mut row[last]);
}
