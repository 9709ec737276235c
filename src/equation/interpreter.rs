//! Runs a routine over the vectors of a register file, group by group.

use std::sync::atomic::AtomicPtr;

use super::machine::{Locate, Machine};
use super::routine::{Access, GROUP, Operand, Routine, Step};
use crate::simd::*;

/// A register that lies outside the register file, as its [`Access`] has it.
pub enum Outer<'a, T: Real> {
    Read(&'a [Vector<T>]),
    Write(&'a mut [Vector<T>]),
    Spread(&'a [T]),
}

/// Where the next group's operands are counted from, and by how many numbers that moves with each vector.
/// It is atomic only so that a register file, which keeps the room for it, can change threads.
pub(super) struct Base<T>(AtomicPtr<T>, usize);

impl<T> Base<T> {
    #[inline(always)]
    fn new(start: *const T, pitch: usize) -> Self {
        Self(AtomicPtr::new(start.cast_mut()), pitch)
    }
}

#[inline(always)]
fn registers_bases<T: Real>(memory: &mut [Vector<T>]) -> [Base<T>; 2] {
    let start = memory.as_mut_ptr().cast::<T>();
    [Base::new(start, 0), Base::new(start, T::LANES)]
}

/// Runs `routine` on the first `vectors` of each register in `memory`.
#[inline(always)]
pub(super) fn run<T: Real>(routine: &Routine, memory: &mut [Vector<T>], vectors: usize) {
    if routine.is_empty() {
        return;
    }
    assert!(routine.outers().is_empty());
    match routine.steps(vectors, memory.len()) {
        [[], each] if vectors == 1 => {
            dispatch!(simd => Machine::<T, _, _, 1>::new(simd, OneVector(memory)).take(each));
        }
        steps => run_from::<T>(steps, &mut registers_bases::<T>(memory), vectors),
    }
}

/// As [`run`], with `outers` in the order in which they were linked. `bases` is just room.
#[inline(always)]
pub(super) fn run_over<'a, T: Real>(
    routine: &Routine,
    memory: &mut [Vector<T>],
    vectors: usize,
    outers: impl Iterator<Item = Outer<'a, T>>,
    bases: &mut Vec<Base<T>>,
) {
    let steps = routine.steps(vectors, memory.len());
    bases.clear();
    bases.extend(registers_bases::<T>(memory));
    for (outer, access) in outers.zip(routine.outers()) {
        bases.push(match (outer, access) {
            (Outer::Read(own), Access::Read) => Base::new(own[..vectors].as_ptr().cast(), T::LANES),
            (Outer::Write(own), Access::Write) => Base::new(own[..vectors].as_mut_ptr().cast(), T::LANES),
            (Outer::Spread(own), Access::Spread) => Base::new(own[..vectors].as_ptr(), 1),
            _ => panic!("a register is given as it was linked"),
        });
    }
    assert_eq!(bases.len(), Operand::OUTER as usize + routine.outers().len());
    run_from::<T>(steps, bases, vectors);
}

#[inline(never)]
fn run_from<T: Real>([once, each]: [&[Step]; 2], bases: &mut [Base<T>], vectors: usize) {
    #[inline(always)]
    fn run_in_groups<T: Real, S: Simd>(
        simd: S,
        steps: &[Step],
        bases: &mut [Base<T>],
        vectors: usize,
    ) -> usize {
        // A group fills eight registers. Half of one still beats single vectors.
        if const { registers_per_vector::<S>() == 1 } {
            let rest = run_groups::<T, S, GROUP>(simd, steps, bases, vectors, true);
            run_groups::<T, S, { GROUP / 2 }>(simd, steps, bases, rest, true)
        } else if const { registers_per_vector::<S>() == 2 } {
            run_groups::<T, S, { GROUP / 2 }>(simd, steps, bases, vectors, true)
        } else {
            run_groups::<T, S, { GROUP / 4 }>(simd, steps, bases, vectors, true)
        }
    }
    let singly = |steps: &[Step], bases: &mut [Base<T>], vectors, moves| {
        dispatch!(simd => run_groups::<T, _, 1>(simd, steps, bases, vectors, moves));
    };
    if !once.is_empty() {
        singly(once, bases, 1, false);
    }
    let rest = if vectors == 1 { 1 } else { dispatch!(simd => run_in_groups(simd, each, bases, vectors)) };
    if rest > 0 {
        singly(each, bases, rest, true);
    }
}

/// Takes as many of `vectors` as it can, `N` at a time, and gives the number that is left.
/// The bases stay where they are unless it `moves`, which it must for more than one group.
#[inline(always)]
fn run_groups<T: Real, S: Simd, const N: usize>(
    simd: S,
    steps: &[Step],
    bases: &mut [Base<T>],
    vectors: usize,
    moves: bool,
) -> usize {
    let mut machine = Machine::<T, S, _, N>::new(simd, bases);
    for _ in 0..vectors / N {
        machine.take(steps);
        if !moves {
            break;
        }
        for Base(start, pitch) in &mut machine.operands[Operand::MOVING as usize..] {
            *start.get_mut() = start.get_mut().wrapping_add(N * *pitch);
        }
    }
    vectors % N
}

/// A run of one vector with no outer registers. It is all latency, and needs no bases.
struct OneVector<'a, T: Real>(&'a mut [Vector<T>]);

// SAFETY: `run` checked that the register file holds the routine's extent, within which each operand lies.
#[expect(unsafe_code, reason = "bounds checks would double the cost of an instruction")]
unsafe impl<T: Real> Locate<T> for OneVector<'_, T> {
    #[inline(always)]
    fn locate(&mut self, operand: Operand) -> *mut Vector<T> {
        self.0.as_mut_ptr().wrapping_add(operand.start as usize)
    }
}

// SAFETY: `run` and `run_over` made each base from a borrowed slice that holds all vectors of the run.
#[expect(unsafe_code, reason = "bounds checks would double the cost of an instruction")]
unsafe impl<T: Real> Locate<T> for &mut [Base<T>] {
    #[inline(always)]
    fn locate(&mut self, operand: Operand) -> *mut Vector<T> {
        // SAFETY: `Routine::new` checked that each operand has a base, and `run` and `run_over` that all are there.
        let base = unsafe { self.get_unchecked_mut(operand.base as usize) };
        base.0.get_mut().cast::<Vector<T>>().wrapping_add(operand.start as usize)
    }
}

#[cfg(test)]
mod tests {
    use crate::equation::{Evaluator, Expr, Op};
    use crate::random::Stream;

    /// Edge cases, and random numbers of either sign over many orders of magnitude.
    fn arguments(seed: u64) -> Vec<f64> {
        let stream = Stream::new(seed, "", "");
        let drawn =
            (0..240).map(|k| (stream.uniform(k) - 0.5) * 10f64.powf(stream.uniform(k + 1000) * 7.0 - 4.0));
        let edges = [
            0.0,
            1.0,
            -1.0,
            2.0,
            1e-300,
            1e-310,
            1e7,
            1e12,
            709.5,
            720.0,
            -720.0,
            -800.0,
            f64::INFINITY,
            -f64::INFINITY,
        ];
        edges.into_iter().chain(drawn).collect()
    }

    #[test]
    fn tanh_is_odd_and_ends_at_exactly_one() {
        let sizes: Vec<f64> =
            (0..125).map(|k| 15.0 + 0.041 * f64::from(k)).chain([20.0, 1e9, f64::INFINITY]).collect();
        let mut evaluator = Evaluator::new(&[Expr::var(0).unary(Op::Tanh), (-Expr::var(0)).unary(Op::Tanh)]);
        evaluator.run(sizes.len(), |_, out| out.copy_from_slice(&sizes));
        for ((&size, &up), &down) in sizes.iter().zip(evaluator.output(0)).zip(evaluator.output(1)) {
            assert!(up == -down && up <= 1.0 && (size < 20.0 || up == 1.0), "tanh({size}) is {up}");
        }
    }

    #[test]
    fn vector_functions_agree_with_the_standard_library() {
        use Op::*;
        for (op, seed) in [Exp, Exprel, Log, Log1p, Tanh, Sigmoid, Sin, Cos, Pow, Atan2, Min, Max]
            .into_iter()
            .flat_map(|op| (0..20).map(move |seed| (op, seed)))
        {
            let (first, mut second) = (arguments(seed), arguments(seed + 100));
            second.rotate_left(seed as usize);
            let mut evaluator =
                Evaluator::new(&[Expr::apply(op, (0..op.arity()).map(Expr::var).collect::<Vec<_>>())]);
            evaluator.run(first.len(), |var, out| out.copy_from_slice([&first, &second][var]));
            for ((&a, &b), &found) in first.iter().zip(&second).zip(evaluator.output(0)) {
                let exact = op.apply([a, b, 0.0]);
                let scale = match op {
                    Pow => exact.abs() * exact.abs().ln().abs().clamp(1.0, 800.0),
                    Sin | Cos => exact.abs().max(a.abs() * 1e-7),
                    _ => exact.abs(),
                };
                let is_near = (found - exact).abs() <= 4.0 * f64::EPSILON * scale + 1e-307;
                assert!(
                    is_near || found == exact || found.is_nan() && exact.is_nan(),
                    "{op:?}({a}, {b}) is {found}, not {exact}"
                );
            }
        }
    }
}
