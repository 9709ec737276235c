//! The fused kernel for a linear membrane: integration and threshold in one pass.

use std::cell::Cell;

use super::fading::Fading;
use crate::engine::plan::{Membrane, NeuronPlan, Slot};
use crate::equation::{Expr, Frame, Place};
use crate::simd::*;

/// The lines whose spikes are looked for together.
pub const GROUP: usize = 8;

/// A number for all neurons, unless each has its own at a place.
type Setting = (f64, Option<Place>);

pub struct FusedMembrane {
    leak: f64,
    exponential: bool,
    voltage: Place,
    receptors: Vec<(Place, [f64; 3])>,
    jump: Option<Place>,
    kick: Option<Place>,
    forcing: Setting,
    threshold: Setting,
    is_plain: bool,
}

impl FusedMembrane {
    pub fn new(membrane: &Membrane, plan: &NeuronPlan, frame: &mut Frame<Slot>) -> Self {
        let mut setting = |value: &Expr<Slot>, slot| {
            value.as_number().map_or_else(|| (0.0, Some(frame.place(slot))), |number| (number, None))
        };
        let (forcing, threshold) =
            (setting(&membrane.forcing, Slot::Forcing), setting(&membrane.threshold, Slot::Threshold));
        let receptors = membrane.receptors.iter().enumerate();
        Self {
            leak: membrane.leak,
            exponential: membrane.exponential,
            receptors: receptors.map(|(k, numbers)| (frame.place(Slot::Variable(k + 1)), *numbers)).collect(),
            voltage: frame.place(Slot::Variable(0)),
            jump: plan.jumps.then(|| frame.place(Slot::Jump)),
            kick: plan.variables[0].noise.map(|_| frame.place(Slot::Kick)),
            is_plain: !membrane.exponential
                && plan.variables[0].noise.is_none()
                && forcing.1.or(threshold.1).is_none(),
            forcing,
            threshold,
        }
    }

    /// `awake` has a set of lanes for each line. Lists the groups of lines in which a neuron may fire, and counts them.
    #[inline(always)]
    pub fn step<S: Simd>(
        &self,
        simd: S,
        memory: &mut [Line],
        fading: &Fading,
        awake: &[u8],
        active: &mut [u32],
    ) -> usize {
        let memory = Cell::from_mut(memory).as_slice_of_cells();
        macro_rules! run {
            ($receptors:literal, $plain:literal, $awake:expr) => {
                Columns::<$receptors, $plain>::new(self, memory, fading, $awake).run(simd, active)
            };
            ($receptors:literal) => {
                match (self.is_plain, awake.len()) {
                    // For one line, a call would take longer than the work.
                    (true, 1) => run!($receptors, true, &awake[..1]),
                    (true, _) => apart(
                        simd,
                        #[inline(always)]
                        move || run!($receptors, true, awake),
                    ),
                    _ => apart(
                        simd,
                        #[inline(always)]
                        move || run!($receptors, false, awake),
                    ),
                }
            };
        }
        match self.receptors.len() {
            0 => run!(0),
            1 => run!(1),
            2 => run!(2),
            3 => run!(3),
            _ => run!(4),
        }
    }

    /// The lanes of a line that are above their threshold.
    #[inline(always)]
    pub fn above<S: Simd>(&self, simd: S, memory: &[Line], line: usize) -> u8 {
        let at = |place: Place| f64::load(simd, &memory[place.range().start + line]);
        let threshold =
            if let Some(place) = self.threshold.1 { at(place) } else { f64::splat(simd, self.threshold.0) };
        at(self.voltage).simd_gt(threshold).to_bitmask() as u8
    }
}

/// A membrane's registers and numbers in one step.
/// `PLAIN` promises that all neurons have one forcing and threshold, no noise, and a fixed step.
#[derive(Clone, Copy)]
struct Columns<'a, const RECEPTORS: usize, const PLAIN: bool> {
    awake: &'a [u8],
    voltages: &'a [Cell<Line>],
    /// With the shunt and the current of each stored unit.
    receptors: [(&'a [Cell<Line>], [f64; 2]); RECEPTORS],
    jumps: Option<&'a [Cell<Line>]>,
    kicks: Option<&'a [Cell<Line>]>,
    forcing: (f64, Option<&'a [Cell<Line>]>),
    threshold: (f64, Option<&'a [Cell<Line>]>),
    leak: f64,
    exponential: bool,
}

impl<'a, const RECEPTORS: usize, const PLAIN: bool> Columns<'a, RECEPTORS, PLAIN> {
    #[inline(always)]
    fn new(membrane: &FusedMembrane, memory: &'a [Cell<Line>], fading: &Fading, awake: &'a [u8]) -> Self {
        macro_rules! column {
            ($place:expr) => {
                &memory[$place.range().start..][..awake.len()]
            };
            ($place:expr, if $is_possible:expr) => {
                match $place {
                    Some(place) if $is_possible => Some(column!(place)),
                    _ => None,
                }
            };
        }
        let mut receptors = [(memory, [0.0; 2]); RECEPTORS];
        unrolled!(k < RECEPTORS => {
            let ((place, [shunt, current, _]), factor) = (membrane.receptors[k], fading.factor(k + 1));
            receptors[k] = (column!(place), [shunt * factor, current * factor]);
        });
        Self {
            awake,
            voltages: column!(membrane.voltage),
            receptors,
            jumps: column!(membrane.jump, if true),
            kicks: column!(membrane.kick, if !PLAIN),
            forcing: (membrane.forcing.0, column!(membrane.forcing.1, if !PLAIN)),
            threshold: (membrane.threshold.0, column!(membrane.threshold.1, if !PLAIN)),
            leak: membrane.leak,
            exponential: !PLAIN && membrane.exponential,
        }
    }

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, active: &mut [u32]) -> usize {
        let (lines, mut count) = (self.awake.len(), 0);
        for (group, first) in (0..).zip((0..lines).step_by(GROUP)) {
            let mut highest = f64::splat(simd, f64::NEG_INFINITY);
            if PLAIN && first + GROUP <= lines {
                let whole = self.from(first, GROUP);
                unrolled!(line < GROUP => highest = whole.step(simd, line).max(highest));
            } else {
                for line in first..lines.min(first + GROUP) {
                    highest = self.step(simd, line).max(highest);
                }
            }
            // Without a branch, which the CPU would mispredict at each spike.
            active[count] = group;
            count += usize::from(highest.simd_gt(self.threshold.0).any_true());
        }
        count
    }

    /// Some `lines` of plain columns.
    #[inline(always)]
    fn from(mut self, first: usize, lines: usize) -> Self {
        let (start, end) = (first, first + lines);
        (self.awake, self.voltages) = (&self.awake[start..end], &self.voltages[start..end]);
        unrolled!(k < RECEPTORS => self.receptors[k].0 = &self.receptors[k].0[start..end]);
        if let Some(jumps) = &mut self.jumps {
            *jumps = &jumps[start..end];
        }
        self
    }

    /// Gives the new voltages, less the thresholds where each neuron has its own.
    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, line: usize) -> f64x8<S> {
        let held = get(simd, &self.voltages[line]);
        let mut voltage = held;
        if let Some(jumps) = self.jumps {
            voltage += get(simd, &jumps[line]);
            jumps[line].set(bytemuck::Zeroable::zeroed());
        }
        let mut slope = f64::splat(simd, self.leak);
        let mut rest = if let Some(own) = self.forcing.1 {
            get(simd, &own[line])
        } else {
            f64::splat(simd, self.forcing.0)
        };
        unrolled!(k < RECEPTORS => {
            let (lines, [shunt, current]) = self.receptors[k];
            let receptor = get(simd, &lines[line]);
            (slope, rest) = (receptor.mul_add(shunt, slope), receptor.mul_add(current, rest));
        });
        let change = slope.mul_add(voltage, rest);
        voltage += if self.exponential { change * math::exprel::<f64, S>(slope) } else { change };
        if let Some(kicks) = self.kicks {
            voltage += get(simd, &kicks[line]);
        }
        let awake = <f64x8<S> as SimdBase<S>>::Mask::from_bitmask(simd, self.awake[line].into());
        let voltage = awake.select(voltage, held);
        set(voltage, &self.voltages[line]);
        if let Some(own) = self.threshold.1 { voltage - get(simd, &own[line]) } else { voltage }
    }
}

#[inline(always)]
fn get<S: Simd>(simd: S, line: &Cell<Line>) -> f64x8<S> {
    f64::load(simd, &line.get())
}

#[inline(always)]
fn set<S: Simd>(values: f64x8<S>, line: &Cell<Line>) {
    line.set(bytemuck::cast(values.to_array()));
}
