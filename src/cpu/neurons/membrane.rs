//! The fused kernel for a linear membrane: integration and threshold in one pass.

use std::cell::Cell;

use crate::cpu::plan::{MOST_RECEPTORS, NeuronPlan, Slot};
use crate::equation::{Expr, Offset, RegisterFile};
use crate::ir::{Membrane, Name};
use crate::simd::*;

/// The vectors whose spikes are looked for together.
pub const GROUP: usize = 8;

/// Below this slope, Euler's method makes a deviation grow.
const UNSTABLE: f64 = -2.0;

/// A number for all neurons, unless each has its own at an offset.
type Setting = (f64, Option<Offset>);

pub struct FusedMembrane {
    leak: f64,
    exponential: bool,
    voltage: Offset,
    receptors: Vec<(Offset, [f64; 3])>,
    jump: Option<Offset>,
    noise: Option<Offset>,
    forcing: Setting,
    threshold: Setting,
    /// Whether all neurons have one forcing and threshold, no noise, and a fixed step.
    pub is_plain: bool,
    /// Plain receptors decay lazily, since writing them in each step would take as long as all else.
    /// Each is its stored value times its factor here.
    factors: [f64; MOST_RECEPTORS],
}

/// Has the macro `$run` compiled for each number of receptors.
macro_rules! by_receptors {
    ($membrane:expr, $run:ident) => {
        match $membrane.receptors.len() {
            0 => $run!(0),
            1 => $run!(1),
            2 => $run!(2),
            3 => $run!(3),
            _ => $run!(4),
        }
    };
}

/// What a link has summed ahead for a vector of neurons, step by step.
pub struct Inflow<'a> {
    pub receptor: Offset,
    pub gain: f64,
    pub sums: &'a [Vector],
}

impl FusedMembrane {
    /// Unless it `may_be_plain`, it takes the general loop even where all neurons are alike.
    pub fn new(
        membrane: &Membrane,
        plan: &NeuronPlan,
        numbers: &[f64],
        may_be_plain: bool,
        registers: &mut RegisterFile<Slot>,
    ) -> Self {
        let number = |constant: &Expr<Name>| constant.value(numbers).unwrap_or_default();
        let mut setting = |value: &Expr<Name>, slot| {
            (number(value), (!value.is_constant()).then(|| registers.offset(slot)))
        };
        let (forcing, threshold) =
            (setting(&membrane.forcing, Slot::Forcing), setting(&membrane.threshold, Slot::Threshold));
        let receptors = membrane.receptors.iter().zip((1..).filter(|k| !membrane.others.contains(k)));
        Self {
            leak: number(&membrane.leak),
            exponential: membrane.exponential,
            receptors: receptors
                .map(|(own, k)| (registers.offset(Slot::Variable(k)), own.each_ref().map(number)))
                .collect(),
            voltage: registers.offset(Slot::Variable(0)),
            jump: plan.jumping().next().map(|k| registers.offset(Slot::Jump(k))),
            noise: membrane.noise.as_ref().map(|_| registers.offset(Slot::NoiseIncrement)),
            is_plain: may_be_plain
                && membrane.is_whole()
                && !membrane.exponential
                && membrane.noise.is_none()
                && forcing.1.or(threshold.1).is_none(),
            forcing,
            threshold,
            factors: [1.0; MOST_RECEPTORS],
        }
    }

    /// What the stored values of the variable at `offset` must be multiplied by.
    #[inline(always)]
    pub fn factor(&self, offset: Offset) -> f64 {
        self.receptors.iter().position(|(own, _)| *own == offset).map_or(1.0, |k| self.factors[k])
    }

    /// Makes the stored receptors the true ones.
    #[inline(never)]
    pub fn settle(&mut self, registers: &mut RegisterFile<Slot>) {
        for (&(offset, _), factor) in self.receptors.iter().zip(&mut self.factors) {
            let factor = std::mem::replace(factor, 1.0);
            registers[offset].iter_mut().for_each(|stored| *stored *= factor);
        }
    }

    /// Must follow each [`step`](Self::step).
    #[inline(always)]
    pub fn decay(&mut self, registers: &mut RegisterFile<Slot>) {
        if self.is_plain && fade(&mut self.factors, self.receptors.iter().map(|(_, [.., kept])| *kept)) {
            self.settle(registers);
        }
    }

    /// Takes a plain vector of neurons through at most `count` steps, before each of which the `inflows` arrive.
    /// Gives the steps that it has taken, and whether a neuron may fire in the last.
    #[inline(always)]
    pub fn coast<S: Simd>(
        &mut self,
        simd: S,
        registers: &mut RegisterFile<Slot>,
        awake: &[u8],
        (inflows, count): (&[Inflow], usize),
    ) -> (usize, bool) {
        let memory = Cell::from_mut(registers.memory()).as_slice_of_cells();
        let (mut factors, mut taken, mut may_fire, mut has_faded) = (self.factors, 0, false, false);
        macro_rules! run {
            ($receptors:literal) => {{
                let columns = Columns::<$receptors, true>::new(self, memory, &awake[..1]);
                let mut neurons = columns.load(simd, 0);
                while taken < count && !may_fire && !has_faded {
                    for Inflow { receptor, gain, sums } in inflows {
                        let sum = f64::load(simd, &sums[taken]);
                        unrolled!(k < $receptors => if *receptor == self.receptors[k].0 {
                            neurons.receptors[k] = sum.mul_add(gain / factors[k], neurons.receptors[k]);
                        });
                        if Some(*receptor) == self.jump {
                            neurons.jump = sum.mul_add(*gain, neurons.jump);
                        }
                    }
                    columns.faded(factors).integrate(simd, 0, &mut neurons);
                    may_fire = neurons.voltage.simd_gt(columns.threshold.0).any_true();
                    has_faded = fade(&mut factors, columns.receptors.iter().map(|(_, [.., kept])| *kept));
                    taken += 1;
                }
                columns.store(0, &neurons, true);
            }};
        }
        by_receptors!(self, run);
        self.factors = factors;
        if has_faded {
            self.settle(registers);
        }
        (taken, may_fire)
    }

    /// `awake` has a set of lanes for each vector. Lists the groups of vectors in which a neuron may fire, and counts them.
    #[inline(always)]
    pub fn step<S: Simd>(&self, simd: S, memory: &mut [Vector], awake: &[u8], active: &mut [u32]) -> usize {
        let memory = Cell::from_mut(memory).as_slice_of_cells();
        macro_rules! run {
            ($receptors:literal, $plain:literal, $awake:expr) => {
                Columns::<$receptors, $plain>::new(self, memory, $awake).faded(self.factors).run(simd, active)
            };
            ($receptors:literal) => {
                match (self.is_plain, awake.len()) {
                    // For one vector, a call would take longer than the work.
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
        by_receptors!(self, run)
    }

    /// The lanes of a vector that are above their threshold.
    #[inline(always)]
    pub fn above<S: Simd>(&self, simd: S, memory: &[Vector], vector: usize) -> u8 {
        let at = |offset: Offset| f64::load(simd, &memory[offset.range().start + vector]);
        let threshold =
            if let Some(offset) = self.threshold.1 { at(offset) } else { f64::splat(simd, self.threshold.0) };
        at(self.voltage).simd_gt(threshold).to_bitmask() as u8
    }
}

/// The variables of a vector of neurons.
struct State<S: Simd, const RECEPTORS: usize> {
    voltage: f64x8<S>,
    jump: f64x8<S>,
    receptors: [f64x8<S>; RECEPTORS],
}

/// A membrane's registers and numbers in one step.
#[derive(Clone, Copy)]
struct Columns<'a, const RECEPTORS: usize, const PLAIN: bool> {
    awake: &'a [u8],
    voltages: &'a [Cell<Vector>],
    /// With the shunt, current and decay of each.
    receptors: [(&'a [Cell<Vector>], [f64; 3]); RECEPTORS],
    jumps: Option<&'a [Cell<Vector>]>,
    noises: Option<&'a [Cell<Vector>]>,
    forcing: (f64, Option<&'a [Cell<Vector>]>),
    threshold: (f64, Option<&'a [Cell<Vector>]>),
    leak: f64,
    exponential: bool,
}

impl<'a, const RECEPTORS: usize, const PLAIN: bool> Columns<'a, RECEPTORS, PLAIN> {
    #[inline(always)]
    fn new(membrane: &FusedMembrane, memory: &'a [Cell<Vector>], awake: &'a [u8]) -> Self {
        macro_rules! column {
            ($offset:expr) => {
                &memory[$offset.range().start..][..awake.len()]
            };
            ($offset:expr, if $is_possible:expr) => {
                match $offset {
                    Some(offset) if $is_possible => Some(column!(offset)),
                    _ => None,
                }
            };
        }
        let mut receptors = [(memory, [0.0; 3]); RECEPTORS];
        unrolled!(k < RECEPTORS => receptors[k] = (column!(membrane.receptors[k].0), membrane.receptors[k].1));
        Self {
            awake,
            voltages: column!(membrane.voltage),
            receptors,
            jumps: column!(membrane.jump, if true),
            noises: column!(membrane.noise, if !PLAIN),
            forcing: (membrane.forcing.0, column!(membrane.forcing.1, if !PLAIN)),
            threshold: (membrane.threshold.0, column!(membrane.threshold.1, if !PLAIN)),
            leak: membrane.leak,
            exponential: !PLAIN && membrane.exponential,
        }
    }

    /// For receptors whose stored values must be multiplied by these `factors`.
    #[inline(always)]
    fn faded(mut self, factors: [f64; MOST_RECEPTORS]) -> Self {
        unrolled!(k < RECEPTORS => unrolled!(part < 2 => self.receptors[k].1[part] *= factors[k]));
        self
    }

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, active: &mut [u32]) -> usize {
        let (vectors, mut count) = (self.awake.len(), 0);
        for (group, first) in (0..).zip((0..vectors).step_by(GROUP)) {
            let mut highest = f64::splat(simd, f64::NEG_INFINITY);
            for vector in first..vectors.min(first + GROUP) {
                highest = self.step(simd, vector).max(highest);
            }
            // Without a branch, which the CPU would mispredict at each spike.
            active[count] = group;
            count += usize::from(highest.simd_gt(self.threshold.0).any_true());
        }
        count
    }

    /// Gives the new voltages, less the thresholds where each neuron has its own.
    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, vector: usize) -> f64x8<S> {
        let mut neurons = self.load(simd, vector);
        self.integrate(simd, vector, &mut neurons);
        self.store(vector, &neurons, !PLAIN);
        self.threshold.1.map_or(
            neurons.voltage,
            #[inline(always)]
            |own| neurons.voltage - get(simd, &own[vector]),
        )
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, vector: usize) -> State<S, RECEPTORS> {
        let zero = f64::splat(simd, 0.0);
        let mut receptors = [zero; RECEPTORS];
        unrolled!(k < RECEPTORS => receptors[k] = get(simd, &self.receptors[k].0[vector]));
        let jump = if let Some(jumps) = self.jumps { get(simd, &jumps[vector]) } else { zero };
        State { voltage: get(simd, &self.voltages[vector]), jump, receptors }
    }

    #[inline(always)]
    fn store<S: Simd>(&self, vector: usize, neurons: &State<S, RECEPTORS>, with_receptors: bool) {
        set(neurons.voltage, &self.voltages[vector]);
        if let Some(jumps) = self.jumps {
            set(neurons.jump, &jumps[vector]);
        }
        unrolled!(k < RECEPTORS => if with_receptors { set(neurons.receptors[k], &self.receptors[k].0[vector]) });
    }

    #[inline(always)]
    fn integrate<S: Simd>(&self, simd: S, vector: usize, neurons: &mut State<S, RECEPTORS>) {
        let mut voltage = neurons.voltage;
        if self.jumps.is_some() {
            voltage += std::mem::replace(&mut neurons.jump, f64::splat(simd, 0.0));
        }
        let mut slope = f64::splat(simd, self.leak);
        let mut rest = if let Some(own) = self.forcing.1 {
            get(simd, &own[vector])
        } else {
            f64::splat(simd, self.forcing.0)
        };
        unrolled!(k < RECEPTORS => {
            let (receptor, [shunt, current, decay]) = (neurons.receptors[k], self.receptors[k].1);
            if !PLAIN {
                neurons.receptors[k] = receptor * decay;
            }
            (slope, rest) = (receptor.mul_add(shunt, slope), receptor.mul_add(current, rest));
        });
        let noise = self.noises.map(|noises| &noises[vector]);
        if self.exponential {
            let share = math::end_exprel::<f64, S>(slope, math::begin_exp::<f64, S>(slope));
            voltage += slope.mul_add(voltage, rest) * share;
            if let Some(noise) = noise {
                // This is exprel(2 slope).
                voltage += get(simd, noise) * (share * (slope * 0.5).mul_add(share, 1.0)).sqrt();
            }
        } else {
            voltage +=
                slope.simd_lt(UNSTABLE).select(f64::splat(simd, f64::NAN), slope.mul_add(voltage, rest));
            if let Some(noise) = noise {
                voltage += get(simd, noise);
            }
        }
        let awake = <f64x8<S> as SimdBase<S>>::Mask::from_bitmask(simd, self.awake[vector].into());
        neurons.voltage = awake.select(voltage, neurons.voltage);
    }
}

/// Multiplies each of the `factors` by what a step has `kept`, and tells whether they must be settled.
#[inline(always)]
fn fade(factors: &mut [f64], kept: impl Iterator<Item = f64>) -> bool {
    factors.iter_mut().zip(kept).fold(false, |has_faded, (factor, kept)| {
        *factor *= kept;
        has_faded | !(1e-30..=1.0).contains(factor)
    })
}

#[inline(always)]
fn get<S: Simd>(simd: S, vector: &Cell<Vector>) -> f64x8<S> {
    f64::load(simd, &vector.get())
}

#[inline(always)]
fn set<S: Simd>(values: f64x8<S>, vector: &Cell<Vector>) {
    vector.set(bytemuck::cast(values.to_array()));
}
