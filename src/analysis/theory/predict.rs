//! Puts a forecast together.

use super::fate::{Fate, follow};
use super::measure::Observed;
use super::outlook::{Outlook, outlook};
use super::path::{Path, Sequel};
use super::system::System;
use super::walker::is_saturated;
use super::{Course, Forecast, Prediction};
use crate::analysis::shape::{is_centred, leading_alignment};
use crate::analysis::spectrum::Spectrum;
use crate::analysis::vector::{mean, norm};
use crate::analysis::{Regime, Verdict};
use crate::model::{Network, Projection};
use crate::simulation::{Outcome, Series, TRACKED_SYNAPSES, Weights};

/// The theory of a projection, where one applies. Given a `run` and its verdict, it holds the measured values too.
pub fn forecast(network: &Network, index: usize, run: Option<(&Outcome, &Verdict)>) -> Option<Forecast> {
    let mut system = System::of(network, index)?;
    let (path, sequel) = Path::of(&mut system)?;
    let mut forecast = match &sequel {
        Some(sequel) => long_run(network, &mut system, &path, sequel)?,
        None if path.has_overflowed => {
            Forecast { course: course(&system, &path), ..Forecast::bare(Regime::Runaway) }
        }
        None => return None,
    };
    let phase = system.phases.iter().rfind(|phase| phase.is_learning)?;
    if let Some(sequel) = sequel.filter(|_| phase.feels_correlations()) {
        let is_centred = network.circuit().projections[index].rule.as_ref().is_some_and(is_centred);
        let spectrum =
            sequel.ensemble.source.spectrum(is_centred, 1).filter(|spectrum| spectrum.values[0] > 0.0);
        forecast.leading_eigenvalue = spectrum.as_ref().map(|spectrum| spectrum.values[0]);
        // Rows that learn together aim at an eigenvector each.
        if forecast.course.times.last() == Some(&network.steps()) && !phase.field.neurons.are_coupled {
            let last = run.and_then(|(outcome, _)| outcome.whole.projections[index].last.as_ref());
            forecast.alignment = spectrum.and_then(|spectrum| alignment(&spectrum, &path, last));
        }
    }
    if let Some(run) = run {
        Observed::new(network, index, run, phase.steps.start..=phase.steps.end)
            .complete(&mut forecast, &path);
    }
    Some(forecast)
}

fn long_run(network: &Network, system: &mut System, path: &Path, sequel: &Sequel) -> Option<Forecast> {
    let Sequel { ensemble, state, .. } = sequel;
    let field = &mut system.phases[sequel.phase].field;
    let (every, synapses) = (field.every, field.synapses());
    let Outlook { regime, ending, headroom, follows_average } =
        outlook(field, ensemble, state, network.steps().div_ceil(every));
    let regime = match regime {
        Regime::Runaway => Regime::Runaway,
        Regime::Static if state[..synapses] == system.first_weights[..] => return None,
        Regime::Drifting if ending.fate == Fate::Unknown && path.steps.last() != Some(&network.steps()) => {
            return None;
        }
        _ if !system.is_representative => Regime::Drifting,
        // An input that has gone quiet leaves the weights where it took them.
        Regime::Static if norm(&state[..synapses]) == 0.0 => Regime::Vanished,
        Regime::Static if is_saturated(&field.constraint, &state[..synapses]) => Regime::Saturated,
        Regime::Static => Regime::Converged,
        regime => regime,
    };
    let exponent = match regime {
        Regime::Runaway => ending.exponent.filter(|_| ending.fate == Fate::Infinity),
        Regime::Vanished => ending.exponent,
        Regime::Saturated => {
            field.constraint.bounds = Projection::UNBOUNDED;
            follow(field, ensemble, state).exponent.filter(|&exponent| exponent > 0.0)
        }
        _ => None,
    };
    let update_time = network.step_length() * every as f64;
    let onset =
        path.saturated_since.or(ending.saturated_since.map(|updates| ensemble.first / every + updates));
    let onset = onset.filter(|_| regime == Regime::Saturated && follows_average);
    // An average flattens the swings that the input forces, and noise soon shifts those of an orbit.
    let is_in_step = path.is_exact || (matches!(ending.fate, Fate::Orbit(_)) && !field.is_random());
    let shows_its_swings = regime != Regime::Oscillating || (is_in_step && path.is_smooth());
    let rests = regime == Regime::Converged && ending.fate == Fate::Rest;
    // The limit on `eta` is that of the lasting input, and says nothing of what came before.
    let eta = field.update.eta.filter(|&eta| eta > 0.0 && system.is_representative && sequel.is_first);
    Some(Forecast {
        growth_rate: exponent.map(|exponent| Prediction::of(exponent / update_time)),
        saturation_onset: onset.map(|updates| Prediction::of(updates as f64 * update_time)),
        fixed_point_norm: rests.then(|| Prediction::of(system.whole_norm(&ending.state[..synapses]))),
        largest_stable_eta: eta.zip(headroom).map(|(eta, factor)| eta * factor),
        course: if follows_average && shows_its_swings { course(system, path) } else { Course::default() },
        ..Forecast::bare(regime)
    })
}

fn alignment(spectrum: &Spectrum, path: &Path, last: Option<&Weights>) -> Option<Prediction> {
    let expected = path.weights.last().filter(|weights| norm(weights) > 0.0)?;
    let measured = match last {
        Some(Weights::Matrix { values, .. }) => leading_alignment(spectrum, values),
        _ => None,
    };
    Some(Prediction { predicted: leading_alignment(spectrum, expected)?, measured })
}

fn course(system: &System, path: &Path) -> Course {
    let (constraint, sources) = (&system.phases[0].field.constraint, system.phases[0].field.neurons.sources);

    let living: Vec<Vec<f64>> =
        path.weights.iter().map(|weights| constraint.living(weights).collect()).collect();
    let is_shown = system.multiplicity == 1.0 && living[0].len() <= TRACKED_SYNAPSES;
    let present =
        constraint.present.iter().flatten().enumerate().filter(|(_, present)| is_shown && **present);
    let synapses: Vec<(u32, u32)> =
        present.map(|(k, _)| ((k % sources) as u32, system.modelled[k / sources] as u32)).collect();
    Course {
        times: path.steps.clone(),
        norm: living.iter().map(|weights| system.whole_norm(weights)).collect(),
        mean: living.iter().map(|weights| mean(weights)).collect(),
        weights: Series {
            width: synapses.len(),
            values: if is_shown { living.concat() } else { Vec::new() },
        },
        synapses,
    }
}
