//! Holds a million bounded synapses against the same arithmetic done in registers, on one thread.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};
use hebb::config::{Document, Overrides};
use hebb::model::Subject;
use hebb::simulation::{Detail, MonitoredRun};

const SYNAPSE_STEPS: u64 = 4_000_000_000;
const EXPERIMENT: &str = r#"
steps = 4000
populations.x = { model = "gaussian", size = 1000 }
populations.y = { model = "rate", size = 1000, activation = "tanh" }
[projections.w]
from = "x"
to = "y"
weights = { normal = [0, 0.02] }
rule = { name = "covariance", eta = 2e-5, tau = 50 }
"#;

/// The kernel's four operations (change, two bounds, product), with no load or store.
#[inline(always)]
fn in_registers<S: Simd>(simd: S) {
    const CHAINS: usize = 8;
    let [change, low, high] = black_box([1e-9, -1.0, 1.0]).map(|value| f64x8::splat(simd, value));
    let (mut weights, mut sums) = (black_box([change; CHAINS]), black_box([change; CHAINS]));
    for _ in 0..SYNAPSE_STEPS / (8 * CHAINS as u64) {
        for k in 0..CHAINS {
            weights[k] = high.min(low.max(change.mul_add(change, weights[k])));
            sums[k] = weights[k].mul_add(change, sums[k]);
        }
    }
    black_box(sums);
}

/// Billions of synapse-steps a second, at best.
fn speed(mut seconds: impl FnMut() -> f64) -> f64 {
    SYNAPSE_STEPS as f64 / 1e9 / (0..5).map(|_| seconds()).fold(f64::INFINITY, f64::min)
}

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let limit = speed(|| timed(|| dispatch!(hebb::simd::level(), simd => in_registers(simd))));
    println!("{limit:.1} billion synapse-steps a second in registers");
    for (case, bound) in [("off their bounds", 0.2), ("on them", 0.05)] {
        let text = format!("{EXPERIMENT}bounds = [-{bound}, {bound}]");
        let document = Document::from_text(&text, "limit.toml".as_ref(), &Overrides::default())?;
        let Subject::Network(network) = &document.variants()[0].experiment.subject else {
            return Err("no network".into());
        };
        let reached = speed(|| {
            let mut run = MonitoredRun::new(network, Detail::Full);
            timed(|| run.advance(u64::MAX, &mut ()).expect("nothing is written"))
        });
        println!("{reached:.1} simulated, with weights {case}: {:.0}%", 100.0 * reached / limit);
    }
    Ok(())
}
