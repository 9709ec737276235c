//! How many steps a network takes at a time.

use super::Layout;
use crate::ir::Structure;

/// The numbers of a population's recent activity that stay in the second cache.
const CACHED_ACTIVITY: usize = 32_768;
/// About five seconds on one core, counted like [`Layout::work`].
const MOST_WORK_IN_A_PERIOD: f64 = 1e11;

/// How many steps' activity is kept at hand: a power of two.
pub fn depth(structure: &Structure, layouts: &[Layout]) -> u64 {
    let projections = structure.circuit.projections.iter().zip(&structure.requirements);
    let axons = projections
        .filter(|(_, needs)| needs.clocked)
        .map(|(projection, _)| projection.axon_count() as usize);
    let rates =
        structure.circuit.populations.iter().filter(|it| !it.spikes()).map(|population| population.size);
    let least = if layouts.iter().any(Layout::takes_blocks) { 32 } else { 16 };
    let is_small = structure.circuit.populations.iter().all(|population| population.size <= 4096);
    let most = if is_small { 512 } else { 256 };
    axons.chain(rates).max().map_or(most, |widest| 1 << (CACHED_ACTIVITY / widest).clamp(least, 128).ilog2())
}

/// The steps after which all lazy state is settled. A resumed run repeats up to as many.
pub fn period(layouts: &[Layout]) -> u64 {
    let work: f64 = layouts.iter().map(|layout| layout.work).sum();
    1 << ((MOST_WORK_IN_A_PERIOD / work).clamp(128.0, 4096.0) as u64).ilog2()
}
