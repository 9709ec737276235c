//! Sets a link up, and gives it its parameters.

use std::ops::Range;

use super::{Link, Sums};
use crate::cpu::events::Synapses;
use crate::cpu::matrix::{Debts, Deferral, Eligibility, Matrix, Sparing};
use crate::cpu::plan::{LayerPlan, Slot, Summation, Update};
use crate::cpu::side::RuleSide;
use crate::cpu::sizing::{Storage, fits_side_by_side};
use crate::cpu::{FastPath, FastPaths, Tuning};
use crate::equation::RegisterFile;
use crate::model::Var;
use crate::simd::Real;

/// With fewer cells in a partition, a step costs less than finding what it can leave out.
const FEWEST_SPARED_CELLS: usize = 1024;

impl<T: Real> Link<T> {
    /// Link `index` of `layer`, onto some of its `rows`.
    pub fn new(
        index: usize,
        layer: &LayerPlan,
        rows: Range<usize>,
        matrix: Option<Matrix<T>>,
        synapses: Option<Synapses<T>>,
        storage: Storage,
    ) -> Self {
        let (range, size) = (&layer.links[index].projection.to.range, layer.code.neurons.size);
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
            debts: None,
            eligibility: None,
            normalizes_by_cells: false,
            takes_blocks: storage.takes_blocks && matrix.as_ref().is_some_and(Matrix::is_full),
            sparing: None,
            gates: Vec::new(),
            skips_columns: false,
            has_skipped_columns: false,
            matrix,
            synapses,
            side: RuleSide::default(),
            variables: Default::default(),
            event_driven: None,
            sums: None,
            dendrite: (layer.links[index].projection.dendritic_delay > 0).then(Default::default),
            product: None,
            gain: 1.0,
            pending: None,
        }
    }

    /// From step `now` on, row `k` has the parameters `numbers[k]`, or the last.
    pub fn configure(
        &mut self,
        layer: &LayerPlan,
        numbers: &[&[f64]],
        tuning: Tuning,
        registers: &mut RegisterFile<Slot>,
        now: u64,
    ) {
        let plan = &layer.links[self.index];
        self.gain = plan.projection.gain;
        self.configure_variables(plan, (&layer.rules[self.index], numbers[0]), now);
        let summed = plan.sums.as_ref().zip(self.matrix.as_ref());
        self.sums = summed
            .map(|(sums, matrix)| Box::new(Sums::new(sums, (self.index, matrix), numbers[0], registers)));
        self.product = plan.needs.product.then(|| registers.offset(Slot::Product(self.index)));
        if let (Some(events), Some(synapses)) = (&plan.events, &mut self.synapses) {
            synapses.configure(
                (plan, events),
                (&layer.rules[self.index], numbers[0]),
                tuning,
                registers,
                now,
            );
        }
        let Some(clocked) = &plan.clocked else { return };
        let indices = registers.register(Slot::Rule(self.index, Var::I));
        for (rows, first) in &self.targets {
            indices[rows.clone()].iter_mut().zip(*first..).for_each(|(index, i)| *index = i as f64);
        }
        self.side.configure(&clocked.post, numbers, registers, layer.dt);
        let Some(matrix) = &mut self.matrix else { return };
        self.debts.iter_mut().for_each(|debts| debts.restart(matrix));
        let (bounds, period) = (plan.projection.bounds, tuning.longest_period);
        self.debts =
            plan.decaying(numbers[0]).map(|(_, kept)| Debts::new(self.rows.len(), kept, bounds, period));
        // A sparse product gathers for all slots in any case.
        let gains_nothing = plan.needs.product
            && (matrix.tiling.columns.is_some()
                || plan.only_pass().is_some() && matrix.weights.len() < FEWEST_SPARED_CELLS);
        let is_spared = !(gains_nothing || fits_side_by_side(&plan.projection, &plan.needs));
        let takes_blocks = self.takes_blocks && !(self.deferral.is_some() && plan.deferred().is_some());
        self.sparing = (is_spared && tuning.allowed.has(FastPath::StillRows))
            .then(|| Sparing::new(matrix, takes_blocks, now));
        self.gates = clocked.update.gates().iter().map(|&gate| self.side.operands[gate]).collect();
        self.skips_columns =
            self.sparing.is_some() && matrix.broadcasts() && tuning.allowed.has(FastPath::ActiveColumns);
        let is_outgoing = plan.projection.normalize.is_some_and(|normalize| normalize.outgoing);
        self.normalizes_by_cells =
            is_outgoing && matrix.has_cell_columns() && tuning.allowed.has(FastPath::ColumnNormalization);
        if let Some(deferral) = self.deferral.as_mut().filter(|_| self.defers != plan.deferred().is_some()) {
            self.defers = !self.defers;
            deferral.restart(matrix, now, self.defers);
        }
        let own = if let Update::Eligibility(own) = &clocked.update {
            own.kept.value(numbers[0]).zip(Some(own.state))
        } else {
            None
        };
        if let Some(mut before) = self.eligibility.take_if(|before| own != Some((before.kept, before.state)))
        {
            before.settle(matrix, registers);
        }
        if let (Some((kept, state)), None) = (own, &self.eligibility) {
            let integral = registers.offset(Slot::RewardIntegral(self.index));
            self.eligibility =
                Some(Eligibility::new(state, kept, plan.projection.bounds, tuning.longest_period, integral));
        }
    }

    pub fn note_fast_paths(&self, layer: &LayerPlan, taken: &mut FastPaths) {
        let update = layer.links[self.index].clocked.as_ref().map(|clocked| &clocked.update);
        taken.note(FastPath::FusedUpdate, matches!(update, Some(Update::Fused(_) | Update::Cumulative(..))));
        taken.note(
            FastPath::BlockedUpdate,
            self.deferral.as_ref().is_some_and(|deferral| deferral.has_opened),
        );
        taken.note(FastPath::StillRows, self.sparing.as_ref().is_some_and(|sparing| sparing.has_spared));
        taken.note(FastPath::ActiveColumns, self.has_skipped_columns);
        taken.note(FastPath::WeightsByAxon, update.is_some() && self.matrix.is_none());
        taken.note(
            FastPath::QuietSynapses,
            matches!(update, Some(Update::Interpreted(rule)) if rule.quiet.is_some()),
        );
        let sums = layer.links[self.index].sums.as_ref();
        taken.note(
            FastPath::WeightedSums,
            sums.is_some_and(|it| matches!(it.summation, Summation::Weighted(_))),
        );
        taken.note(FastPath::LazyTraces, self.debts.is_some());
        taken.note(FastPath::LazyEligibility, self.eligibility.is_some());
        taken.note(FastPath::ColumnNormalization, self.normalizes_by_cells);
        self.synapses.iter().for_each(|synapses| synapses.note_fast_paths(taken));
    }
}
