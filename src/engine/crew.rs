//! Shares the parts of a few steps among the threads of the `rayon` pool.
//!
//! A network with short delays meets every few microseconds. `rayon`'s idle threads are asleep by then and
//! take longer to wake, and any of them may get any part. A crew's helpers stay awake between
//! meetings, and each starts with the parts that are in its own cache.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock, TryLockError};
use std::time::{Duration, Instant};

/// It is told the seat, below [`rayon::current_num_threads`], of the thread that does it.
pub type Job<'a> = Box<dyn FnOnce(usize) + Send + 'a>;

type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// A helper leaves after this long without a meeting.
const PATIENCE: Duration = Duration::from_micros(300);
/// It leaves after this long in any case, since its thread may have put other work aside for it.
const TENURE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Crew {
    board: Arc<Board>,
    /// Whether each seat but the caller's has a helper, or one on its way.
    seats: Vec<Arc<AtomicBool>>,
}

#[derive(Default)]
struct Board {
    meetings: AtomicU64,
    /// A helper may get its turn only after the run, if the pool was busy.
    is_over: AtomicBool,
    work: RwLock<Option<Work<'static>>>,
}

impl Crew {
    /// Returns when all `jobs` are done. It waits for no helper that has not begun one.
    pub fn share(&mut self, jobs: Vec<Job>) {
        let seats = rayon::current_num_threads().min(jobs.len());
        // Every other meeting goes backwards, and so starts with what is still in the cache.
        let is_backwards = self.board.meetings.load(Ordering::Relaxed) % 2 == 1;
        let jobs: Vec<_> = jobs.into_iter().map(|job| Apart(Mutex::new(Some(job)))).collect();
        let work = |seat: usize| {
            for owner in (seat..seats).chain(0..seat).filter(|_| seat < seats) {
                let count = (jobs.len() - owner).div_ceil(seats);
                // Another's jobs are taken from their far end, until the two meet.
                for k in (0..count).map(|k| if is_backwards == (owner == seat) { count - 1 - k } else { k }) {
                    let job = jobs[owner + k * seats].0.try_lock().ok().and_then(|mut job| job.take());
                    let Some(job) = job else { break };
                    job(seat);
                }
            }
        };
        let _meeting = Meeting::open(&self.board, &work);
        self.seats.resize_with(self.seats.len().max(seats.saturating_sub(1)), Arc::default);
        for (is_taken, seat) in self.seats.iter().zip(1..seats) {
            if !is_taken.load(Ordering::Relaxed) {
                is_taken.store(true, Ordering::Relaxed);
                let (board, is_taken) = (self.board.clone(), is_taken.clone());
                rayon::spawn(move || {
                    board.help(seat);
                    is_taken.store(false, Ordering::Relaxed);
                });
            }
        }
        work(0);
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.is_over.store(true, Ordering::Relaxed);
    }
}

/// In a cache line of its own.
#[repr(align(64))]
#[derive(Default)]
pub struct Apart<V>(pub V);

impl Board {
    fn help(&self, seat: usize) {
        let (came, mut seen) = (Instant::now(), 0);
        let mut worked = came;
        while worked.elapsed() < PATIENCE && worked - came < TENURE && !self.is_over.load(Ordering::Relaxed) {
            let meeting = self.meetings.load(Ordering::Acquire);
            if meeting == seen {
                // Between meetings the pool may have other work, such as a survey.
                rayon::yield_now();
                std::hint::spin_loop();
            } else if let Ok(work) = self.work.try_read() {
                work.iter().for_each(|work| work(seat));
                (seen, worked) = (meeting, Instant::now());
            }
        }
    }

    fn post(&self, work: Option<Work<'static>>) {
        for tries in 0.. {
            match self.work.try_write() {
                Ok(mut posted) => return *posted = work,
                Err(TryLockError::Poisoned(posted)) => return *posted.into_inner() = work,
                // The helper may be waiting for this very core.
                Err(TryLockError::WouldBlock) if tries > 1000u64 => std::thread::yield_now(),
                Err(TryLockError::WouldBlock) => std::hint::spin_loop(),
            }
        }
    }
}

/// While it lives, its work is on the board.
struct Meeting<'a>(&'a Board);

impl<'a> Meeting<'a> {
    /// The meeting must be dropped, and not forgotten.
    fn open(board: &'a Board, work: Work<'a>) -> Self {
        // SAFETY: helpers use the work only under the board's read lock. `share` drops the meeting, which cannot
        // outlive the work, and that takes the work down under the write lock, also in a panic.
        #[expect(unsafe_code, reason = "a scope for each meeting would have to wake its threads")]
        board.post(Some(unsafe { std::mem::transmute::<Work<'a>, Work<'static>>(work) }));
        board.meetings.fetch_add(1, Ordering::Release);
        Self(board)
    }
}

impl Drop for Meeting<'_> {
    fn drop(&mut self) {
        self.0.post(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_job_is_done_once_and_before_the_meeting_ends() {
        for threads in [1, 2, 5] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let mut crew = Crew::default();
                for meeting in 0..2000 {
                    let mut done = vec![0; meeting % 13];
                    crew.share(
                        done.iter_mut()
                            .map(|done| Box::new(move |seat| *done += usize::from(seat < threads)) as Job)
                            .collect(),
                    );
                    assert_eq!(done, vec![1; meeting % 13]);
                }
            });
        }
    }
}
