//! The registers that programs work on.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut, Range};

use super::interpreter::{self, Base, Outer};
use super::program::{Code, Key, Program, Register};
use super::routine::{Access, GROUP, Operand, Routine, Step};
use crate::simd::{Line, Real};

/// Where a register lies in its frame, in lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    start: usize,
    lines: usize,
}

impl Place {
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.lines
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Name<K> {
    Key(K),
    Constant(u64),
    Temporary(usize),
    SharedTemporary(usize),
    /// A shared temporary of programs whose constants differ.
    Unshared(usize),
    /// The temporary for an outer register that is spread.
    Spread(usize),
}

/// Registers of equal length in one allocation. Each is made, as zeros, when it is first named.
pub struct Frame<K, T: Real = f64> {
    lines: usize,
    memory: Vec<Line<T>>,
    bases: Vec<Base<T>>,
    places: BTreeMap<Name<K>, Place>,
}

impl<K: Key, T: Real> Frame<K, T> {
    pub fn new(lines: usize) -> Self {
        Self { lines, memory: Vec::new(), bases: Vec::new(), places: BTreeMap::new() }
    }

    /// The length of each register that is not shared.
    pub fn lines(&self) -> usize {
        self.lines
    }

    pub fn place(&mut self, key: K) -> Place {
        self.named(Name::Key(key), if key.is_shared() { 1 } else { self.lines })
    }

    /// The place of a register that has been named before.
    pub fn find(&self, key: K) -> Option<Place> {
        self.places.get(&Name::Key(key)).copied()
    }

    /// The numbers of a register.
    pub fn register(&mut self, key: K) -> &mut [T] {
        let place = self.place(key);
        &mut self[place]
    }

    /// All registers, as [`Place::range`] counts them.
    #[inline(always)]
    pub fn memory(&mut self) -> &mut [Line<T>] {
        &mut self.memory
    }

    #[inline(always)]
    pub fn lines_at(&self, place: Place) -> &[Line<T>] {
        &self.memory[place.range()]
    }

    /// Adds a register's lines to `list`.
    #[inline(always)]
    pub fn append(&self, place: Place, list: &mut Vec<Line<T>>) {
        match self.lines_at(place) {
            [line] => list.push(*line),
            lines => list.extend_from_slice(lines),
        }
    }

    fn named(&mut self, name: Name<K>, lines: usize) -> Place {
        if let Some(place) = self.places.get(&name) {
            return *place;
        }
        let place = self.allocate(lines);
        self.places.insert(name, place);
        place
    }

    fn allocate(&mut self, lines: usize) -> Place {
        let place = Place { start: self.memory.len(), lines };
        self.memory.resize(place.start + lines, bytemuck::Zeroable::zeroed());
        place
    }

    pub fn link(&mut self, program: &Program<K>) -> Routine {
        self.link_each(&[program])
    }

    /// Links programs of one shape. Element `k` gets the constants of `programs[k]`, or of the last.
    pub fn link_each(&mut self, programs: &[&Program<K>]) -> Routine {
        self.link_all(programs, &[])
    }

    /// Links a program, of whose registers the `outers` are handed to [`run_over`](Self::run_over).
    pub fn link_over(&mut self, program: &Program<K>, outers: &[(K, Access)]) -> Routine {
        self.link_all(&[program], outers)
    }

    fn link_all(&mut self, programs: &[&Program<K>], outers: &[(K, Access)]) -> Routine {
        let constants: Vec<Operand> = (0..programs[0].constants.len())
            .map(|k| self.constant(&programs.iter().map(|program| program.constants[k]).collect::<Vec<_>>()))
            .collect();
        let all_shared = constants.iter().all(Operand::is_shared);
        let (mut steps, mut is_spread) = (Vec::new(), vec![false; outers.len()]);
        for instruction in &programs[0].instructions {
            let mut operand = |register: Register<K>| match register {
                Register::Constant(k) => constants[k],
                Register::Named(key) => match outers.iter().position(|(outer, _)| *outer == key) {
                    Some(k) if outers[k].1 == Access::Spread => {
                        let spread = self.temporary(Name::Spread(k));
                        if !std::mem::replace(&mut is_spread[k], true) {
                            steps.push(Step::new(Code::Spread, spread, &[Operand::outer(k)]));
                        }
                        spread
                    }
                    Some(k) => Operand::outer(k),
                    None if key.is_shared() => Operand::shared(self.place(key).start),
                    None => Operand::column(self.place(key).start),
                },
                Register::Temporary(k) => self.temporary(Name::Temporary(k)),
                Register::SharedTemporary(k) if all_shared => {
                    Operand::shared(self.named(Name::SharedTemporary(k), 1).start)
                }
                Register::SharedTemporary(k) => {
                    Operand::column(self.named(Name::Unshared(k), self.lines).start)
                }
            };
            let args: Vec<Operand> = instruction.args.iter().map(|arg| operand(*arg)).collect();
            let step = Step::new(instruction.code, operand(instruction.result), &args);
            steps.push(step);
        }
        Routine::new(steps, outers.iter().map(|(_, access)| *access).collect(), self.lines, self.memory.len())
    }

    fn temporary(&mut self, name: Name<K>) -> Operand {
        Operand::temporary(self.named(name, self.lines.min(GROUP)).start)
    }

    fn constant(&mut self, values: &[f64]) -> Operand {
        if values.iter().all(|value| value.to_bits() == values[0].to_bits()) {
            let place = self.named(Name::Constant(values[0].to_bits()), 1);
            self[place].fill(T::of(values[0]));
            return Operand::shared(place.start);
        }
        let place = self.allocate(self.lines);
        for (k, element) in self[place].iter_mut().enumerate() {
            *element = T::of(values[k.min(values.len() - 1)]);
        }
        Operand::column(place.start)
    }

    #[inline(always)]
    pub fn run(&mut self, routine: &Routine) {
        interpreter::run::<T>(routine, &mut self.memory, self.lines);
    }

    /// Runs `routine` on the first `lines` of each register.
    #[inline]
    pub fn run_part(&mut self, routine: &Routine, lines: usize) {
        interpreter::run::<T>(routine, &mut self.memory, lines);
    }

    /// As [`run_part`](Self::run_part), with the outer registers in the order in which they were linked.
    #[inline]
    pub fn run_over<'a>(
        &mut self,
        routine: &Routine,
        lines: usize,
        outers: impl Iterator<Item = Outer<'a, T>>,
    ) {
        interpreter::run_over(routine, &mut self.memory, lines, outers, &mut self.bases);
    }
}

impl<K, T: Real> Index<Place> for Frame<K, T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, place: Place) -> &[T] {
        T::flat(&self.memory[place.range()])
    }
}

impl<K, T: Real> IndexMut<Place> for Frame<K, T> {
    #[inline(always)]
    fn index_mut(&mut self, place: Place) -> &mut [T] {
        T::flat_mut(&mut self.memory[place.range()])
    }
}
