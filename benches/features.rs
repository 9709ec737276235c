//! Times building and stepping for each variant of the experiments in this folder.
//!
//! `cargo bench --bench features -- WORD` takes only those with `WORD` in their name.
//! `RAYON_NUM_THREADS` sets the threads.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use hebb::config::{Document, Overrides};
use hebb::model::{Network, Subject};
use hebb::simulation::{Detail, MonitoredRun};

const FILES: [&str; 3] = ["rate", "spiking", "adex_network"];
const REPEATS: usize = 3;

/// The best seconds of building, and of stepping.
fn time(network: &Network) -> std::io::Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..REPEATS {
        let start = Instant::now();
        let mut run = MonitoredRun::new(network, Detail::Full);
        let built = Instant::now();
        run.advance(u64::MAX, &mut ())?;
        best = [best[0].min((built - start).as_secs_f64()), best[1].min(built.elapsed().as_secs_f64())];
    }
    Ok(best)
}

fn main() -> Result<(), Box<dyn Error>> {
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("{:40} {:>9} {:>9}", "experiment", "build ms", "step ms");
    for file in FILES {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(file).with_extension("toml");
        for variant in Document::open(&path, &Overrides::default())?.variants() {
            let name = format!("{file} {}", variant.name.as_deref().unwrap_or_default());
            if let (Subject::Network(network), true) = (&variant.experiment.subject, name.contains(&word)) {
                // Inside the pool, as the command runs it.
                let [build, step] = rayon::scope(|_| time(network))?;
                println!("{name:40} {:9.1} {:9.1}", 1e3 * build, 1e3 * step);
            }
        }
    }
    Ok(())
}
