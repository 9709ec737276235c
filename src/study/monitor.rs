//! How a caller watches a study, and how the study keeps time.

use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Hears of a study's progress, and may stop it. All shares are of the whole work.
pub trait Monitor: Sync {
    /// New work begins, from a share of 0.
    fn begin(&self, _what: &str) {}

    fn advance(&self, _share: f64) {}

    /// This share was done before, so it says nothing about the time left.
    fn skip(&self, _share: f64) {}

    fn tell(&self, _news: &str) {}

    /// Asked several times a second.
    fn should_stop(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Monitor for () {}

/// When a study saves itself. Unless it is `Never`, it also does so when it stops or ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Saving {
    /// Every 30 seconds, or less often where that would cost over 3% of the time.
    #[default]
    NowAndThen,
    Every(Duration),
    Never,
}

/// Says when the next checkpoint is due.
pub(super) struct Alarm {
    saving: Saving,
    since: Instant,
    cost: Option<Duration>,
}

impl Alarm {
    pub fn new(saving: Saving) -> Self {
        Self { saving, since: Instant::now(), cost: None }
    }

    pub fn is_on(&self) -> bool {
        self.saving != Saving::Never
    }

    /// The time between checkpoints.
    pub fn wait(&self) -> Duration {
        match self.saving {
            Saving::NowAndThen => self.cost.unwrap_or_default().max(Duration::from_secs(1)) * 30,
            Saving::Every(wait) => wait,
            Saving::Never => Duration::MAX,
        }
    }

    pub fn is_due(&self) -> bool {
        self.since.elapsed() >= self.wait()
    }

    pub fn has_rung(&self) -> bool {
        self.cost.is_some()
    }

    pub fn ring<T>(&mut self, save: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let saved = save();
        (self.cost, self.since) = (Some(start.elapsed()), Instant::now());
        saved
    }
}

/// Wall times.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Times {
    pub build: Duration,
    pub simulate: Duration,
}

/// Adds up where the time goes, over all threads.
#[derive(Debug, Default)]
pub(super) struct Clock(Mutex<Times>);

impl Clock {
    pub fn building<T>(&self, work: impl FnOnce() -> T) -> T {
        let (start, made) = (Instant::now(), work());
        self.add(Times { build: start.elapsed(), ..Times::default() });
        made
    }

    pub fn simulating<T>(&self, work: impl FnOnce() -> T) -> T {
        let (start, made) = (Instant::now(), work());
        self.add(Times { simulate: start.elapsed(), ..Times::default() });
        made
    }

    pub fn add(&self, more: Times) {
        let mut times = self.0.lock().expect("adding times cannot panic");
        *times = Times { build: times.build + more.build, simulate: times.simulate + more.simulate };
    }

    pub fn times(&self) -> Times {
        *self.0.lock().expect("adding times cannot panic")
    }
}

/// What a part of a study reports to.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub monitor: &'a dyn Monitor,
    pub clock: &'a Clock,
    /// Of the whole work.
    pub share: f64,
    /// Of the whole sweep, or 1.
    pub points: usize,
}
