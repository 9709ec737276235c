//! Asks Slurm's queue until a job has left it.

use std::time::{Duration, Instant};

use crate::study::{Error, Monitor, Result};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A backup controller takes over after `SlurmctldTimeout`, which is 120 seconds unless a cluster sets more.
const LONGEST_OUTAGE: Duration = Duration::from_secs(600);

pub(super) fn until_none_is_queued(
    tasks: usize,
    mut count_queued: impl FnMut() -> Result<usize>,
    mut pause: impl FnMut(Duration) -> Result<()>,
    monitor: &dyn Monitor,
) -> Result<()> {
    monitor.begin(&format!("{tasks} Slurm tasks"));
    let minutes = LONGEST_OUTAGE.as_secs() / 60;
    let (mut waited, mut outage_began, mut left) = (Duration::ZERO, None, None);
    loop {
        match (count_queued(), outage_began) {
            (Ok(0), _) => return Ok(()),
            (Ok(queued), _) => {
                let ended = left.unwrap_or(tasks).saturating_sub(queued) as f64 / tasks as f64;
                if left.is_none() {
                    monitor.skip(ended)
                } else {
                    monitor.advance(ended)
                }
                (left, outage_began) = (Some(queued), None);
            }
            (Err(error), None) => {
                monitor.tell(&format!("{}; trying again for {minutes} minutes", error.late()));
                outage_began = Some(waited);
            }
            (Err(error), Some(began)) if waited - began >= LONGEST_OUTAGE => {
                return Err(Error::Failed(format!(
                    "Slurm has not answered for {minutes} minutes ({}). \
                     The job may be going on: pick it up later with `hebb gather`",
                    error.late()
                )));
            }
            (Err(_), Some(_)) => {}
        }
        // The longer the job takes, the less often the controller is asked.
        let time = (waited / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        pause(time)?;
        waited += time;
    }
}

/// Sleeps, unless the monitor asks to stop.
pub(super) fn pause(time: Duration, monitor: &dyn Monitor) -> Result<()> {
    let end = Instant::now() + time;
    while Instant::now() < end {
        if monitor.should_stop() {
            return Err(Error::Interrupted);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Follows a job of an hour on a made-up clock, and gives the second at which that ends.
    fn follow(is_down: impl Fn(u64) -> bool) -> (Result<()>, u64) {
        let now = Cell::new(Duration::ZERO);
        let count_queued = || match now.get().as_secs() {
            second if is_down(second) => Err(Error::Failed("no controller".into())),
            second => Ok(usize::from(second < 3600)),
        };
        let pause = |time| {
            now.set(now.get() + time);
            Ok(())
        };
        (until_none_is_queued(1, count_queued, pause, &()), now.get().as_secs())
    }

    #[test]
    fn following_outlasts_every_failover() {
        for outage in [120, 300] {
            let (outcome, end) = follow(|second| second % 500 < outage);
            assert!(outcome.is_ok() && end >= 3600, "{outcome:?} at {end}");
        }
    }

    #[test]
    fn following_gives_up_after_ten_minutes_without_an_answer() {
        let (outcome, end) = follow(|second| second >= 1000);
        assert!(outcome.unwrap_err().to_string().contains("no controller"));
        assert!((1600..=1660).contains(&end), "{end}");
    }
}
