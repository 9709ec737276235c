//! Explains a rule on activities.

use super::activity::{Bench, Point, RAISED};
use super::roots::{roots, spaced};
use super::specimen::Specimen;
use super::{Answers, Class, Explanation, Response, SignMap, sides, signed, stops};
use crate::analysis::rounded;

const CURVE_POINTS: usize = 201;
const MAP_POINTS: usize = 81;

pub fn explain(outline: Explanation, specimen: &Specimen) -> Explanation {
    let bench = bench_for(specimen);
    let preferences = bench.survey(|x, y| bench.preference(x, y));
    let class = match signs(preferences.iter().flatten().copied()) {
        [true, true] => Class::DependsOnActivity,
        [true, false] => Class::Hebbian,
        [false, true] => Class::AntiHebbian,
        [false, false] => Class::NonHebbian,
    };
    let switch = (class == Class::DependsOnActivity).then(|| Switch::of(&bench)).flatten();
    let reach = 2.0 * switch.as_ref().map_or(0.0, |switch| switch.level).max(specimen.unit);
    let [potentiates, depresses] = signs_near(&bench);
    let silent = bench.at(0.0, 0.0);
    let acts_alone =
        |change: &dyn Fn(f64) -> f64| bench.levels().into_iter().any(|level| change(level) != silent);
    let answers = Answers {
        setting: setting(&bench),
        evidence: evidence(&bench),
        sides: sides(
            class != Class::NonHebbian,
            [acts_alone(&|x| bench.at(x, 0.0)), acts_alone(&|y| bench.at(0.0, y))],
        ),
        signs_remark: if potentiates != depresses && signs_with(&bench, -1.0) == [true; 2] {
            " while no activity is negative"
        } else {
            ""
        },
        stops: stops::on_activities(&bench),
    };
    let explanation = Explanation {
        class,
        reason: reason(class, switch, &bench),
        needs_both_sides: class != Class::NonHebbian,
        potentiates,
        depresses,
        response: Some(response(&bench, reach)),
        sign_map: Some(sign_map(&bench, reach)),
        ..outline
    };
    explanation.conclude(specimen, answers)
}

/// Brief probes, unless the rule sees the correlation only through its states, or not at all.
fn bench_for<'a>(specimen: &'a Specimen<'a>) -> Bench<'a> {
    let at_time = |time| {
        let unit = specimen.unit;
        let brief =
            Bench::brief(specimen, Point { x: unit, y: unit, w: specimen.weight, modulator: 1.0, time });
        let responds = brief.survey(|x, y| brief.preference(x, y)).concat().iter().any(|&gain| gain != 0.0);
        if responds { brief } else { Bench { held: None, ..brief } }
    };
    // A rule may wait for its time.
    let mut later = [0.0, 1.0, 1e2, 1e4, 1e6, 1e9].into_iter().map(at_time);
    later.find(|bench| signs_with(bench, 1.0) != [false; 2]).unwrap_or_else(|| at_time(0.0))
}

/// Whether any value is positive, and whether any is negative.
fn signs(values: impl Iterator<Item = f64>) -> [bool; 2] {
    values.fold([false; 2], |[up, down], value| [up || value > 0.0, down || value < 0.0])
}

/// The signs of change over activity that is silent, positive, or has the sign `also`.
fn signs_with(bench: &Bench, also: f64) -> [bool; 2] {
    let corners = [(1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (also, 1.0), (1.0, also)];
    signs(corners.into_iter().flat_map(|(a, b)| bench.survey(|x, y| bench.at(a * x, b * y)).concat()))
}

/// The signs of change at the held weight and on both sides of it, as a pull towards that weight has both.
fn signs_near(bench: &Bench) -> [bool; 2] {
    let [low, high] = bench.specimen.bounds;
    let at = |factor: f64| {
        let baseline = Point { w: (factor * bench.baseline.w).clamp(low, high), ..bench.baseline };
        signs_with(&Bench { baseline, ..bench.clone() }, 1.0)
    };
    let found = [0.5, 1.0, 1.5].map(at);
    [0, 1].map(|sign| found.iter().any(|signs| signs[sign]))
}

/// The level of one side at which a rule turns from one class to the other.
struct Switch {
    side: &'static str,
    level: f64,
    is_hebbian_above: bool,
    /// Whether it turns again further up or down.
    is_one_of_many: bool,
}

impl Switch {
    fn of(bench: &Bench) -> Option<Self> {
        let other = RAISED * bench.specimen.unit;
        let along = |side, preference: &dyn Fn(f64) -> f64| {
            let levels = roots(&bench.levels(), 50, preference);
            let level = *levels.last()?;
            Some(Self {
                side,
                level,
                is_hebbian_above: preference(1.001 * level) > 0.0,
                is_one_of_many: levels.len() > 1,
            })
        };
        along("y", &|y| bench.preference(other, y)).or_else(|| along("x", &|x| bench.preference(x, other)))
    }
}

fn reason(class: Class, switch: Option<Switch>, bench: &Bench) -> String {
    let mut reason = match (class, switch) {
        (Class::Hebbian, _) => {
            "Correlated activity leaves the synapse stronger than anticorrelated activity does.".into()
        }
        (Class::AntiHebbian, _) => {
            "Correlated activity leaves the synapse weaker than anticorrelated activity does.".into()
        }
        (Class::NonHebbian, _) => {
            "The change is the same whether the two sides are correlated or not.".into()
        }
        (_, Some(Switch { side, level, is_hebbian_above, is_one_of_many })) => {
            let [above, below] =
                if is_hebbian_above { ["Hebbian", "anti-Hebbian"] } else { ["anti-Hebbian", "Hebbian"] };
            let just = if is_one_of_many { "just " } else { "" };
            format!("It is {above} where {side} is above {}, and {below} {just}below.", rounded(level))
        }
        _ => "It is Hebbian at some levels of activity and anti-Hebbian at others.".to_owned(),
    };
    let Specimen { modulators: Some(modulators), is_supervised, unit, .. } = bench.specimen else {
        return reason;
    };
    let reversed = bench.moved(Point { modulator: -1.0, ..bench.baseline });
    let [plain, reversed] = [bench, &reversed].map(|bench| bench.preference(2.0 * unit, 2.0 * unit));
    if *is_supervised {
        reason += &format!(" Here {modulators} takes the place of y, which the rule does not read.");
    } else if plain * reversed.signum() < 0.0 && reversed != 0.0 {
        reason += &format!(" That reverses where {modulators} is negative.");
    }
    reason
}

/// The weight, the other populations and the states, as they are held.
fn held(bench: &Bench) -> String {
    let specimen = bench.specimen;
    let modulators = specimen
        .modulators
        .iter()
        .filter(|_| !specimen.is_supervised)
        .map(|names| (names.replace('`', ""), 1.0));
    let states =
        specimen.rule.states.iter().map(|state| state.name.clone()).zip(bench.held.iter().flatten().copied());
    let all = [("w".to_owned(), specimen.weight)].into_iter().chain(modulators).chain(states);
    all.map(|(name, value)| format!("{name} = {}", rounded(value))).collect::<Vec<_>>().join(", ")
}

fn setting(bench: &Bench) -> String {
    let lasting = bench.held.is_none() && !bench.specimen.rule.states.is_empty();
    let pace = if lasting { " slowly" } else { "" };
    format!(
        "x and y switching{pace} between 0 and {}, at {}",
        rounded(2.0 * bench.specimen.unit),
        held(bench)
    )
}

fn evidence(bench: &Bench) -> String {
    let on = 2.0 * bench.specimen.unit;
    let [together, in_turn] = bench.together_and_in_turn(on, on);
    let [correlated, uncorrelated, anticorrelated] =
        [together, (together + in_turn) / 2.0, in_turn].map(signed);
    let unit = if bench.specimen.dt.is_some() { "second" } else { "step" };
    format!(
        "{correlated} correlated, {uncorrelated} uncorrelated, {anticorrelated} anticorrelated, per {unit}"
    )
}

fn response(bench: &Bench, reach: f64) -> Response {
    let x = RAISED * bench.specimen.unit;
    let (change, levels) = (|y: f64| bench.at(x, y), spaced([0.0, reach], CURVE_POINTS));
    let threshold = roots(&levels, 50, change).last().copied();
    let (centre, nudge) = (threshold.unwrap_or(reach / 2.0), 1e-6 * reach);
    Response {
        curve: levels.iter().map(|&y| [y, change(y)]).collect(),
        held: format!("x = {}, {}", rounded(x), held(bench)),
        threshold,
        slope: (change(centre + nudge) - change(centre)) / nudge,
        intercept: change(0.0),
    }
}

fn sign_map(bench: &Bench, reach: f64) -> SignMap {
    let levels = spaced([0.0, reach], MAP_POINTS);
    let change = levels.iter().flat_map(|&y| levels.iter().map(move |&x| bench.at(x, y))).collect();
    SignMap { x: levels.clone(), y: levels, change }
}
