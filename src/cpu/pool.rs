//! Shares the jobs of a few steps among the threads of the `rayon` pool.
//!
//! A network with short delays forks and joins every few microseconds. `rayon`'s idle threads are asleep by then
//! and take longer to wake, and any of them may get any job. These workers stay awake between
//! forks, and each starts with the jobs whose data is in its own cache.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock, TryLockError};
use std::time::{Duration, Instant};

/// It is told the index, below [`rayon::current_num_threads`], of the worker that does it.
pub type Job<'a> = Box<dyn FnOnce(usize) + Send + 'a>;

type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// A worker returns its thread after this long without a fork.
const PATIENCE: Duration = Duration::from_micros(300);
/// It does so after this long in any case, since the thread may have put other work aside for it.
const TENURE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct WorkerPool {
    slot: Arc<JobSlot>,
    /// Whether each worker but the caller, which is worker 0, is running or about to.
    is_running: Vec<Arc<AtomicBool>>,
}

#[derive(Default)]
struct JobSlot {
    forks: AtomicU64,
    /// A worker may get its thread only after the run, if `rayon` was busy.
    is_over: AtomicBool,
    work: RwLock<Option<Work<'static>>>,
}

impl WorkerPool {
    /// Returns when all `jobs` are done. It waits for no worker that has not begun one. A job's panic goes on in the caller.
    pub fn fork_join(&mut self, jobs: Vec<Job>) {
        let (workers, panic) = (rayon::current_num_threads().min(jobs.len()), OnceLock::new());
        // Every other fork goes backwards, and so starts with what is still in the cache.
        let is_backwards = self.slot.forks.load(Ordering::Relaxed) % 2 == 1;
        let jobs: Vec<_> = jobs.into_iter().map(|job| CachePadded(Mutex::new(Some(job)))).collect();
        let work = |worker: usize| {
            for owner in (worker..workers).chain(0..worker).filter(|_| worker < workers) {
                let count = (jobs.len() - owner).div_ceil(workers);
                // Another's jobs are taken from their far end, until the two meet.
                for k in (0..count).map(|k| if is_backwards == (owner == worker) { count - 1 - k } else { k })
                {
                    let job = jobs[owner + k * workers].0.try_lock().ok().and_then(|mut job| job.take());
                    let Some(job) = job else { break };
                    // `rayon` would abort the process on a panic in a spawned task.
                    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| job(worker))) {
                        _ = panic.set(Mutex::new(payload));
                    }
                }
            }
        };
        let fork = Fork::open(&self.slot, &work);
        self.is_running.resize_with(self.is_running.len().max(workers.saturating_sub(1)), Arc::default);
        for (is_running, worker) in self.is_running.iter().zip(1..workers) {
            if !is_running.load(Ordering::Relaxed) {
                is_running.store(true, Ordering::Relaxed);
                let (slot, is_running) = (self.slot.clone(), is_running.clone());
                rayon::spawn(move || {
                    slot.serve(worker);
                    is_running.store(false, Ordering::Relaxed);
                });
            }
        }
        work(0);
        drop(fork);
        if let Some(Ok(payload)) = panic.into_inner().map(Mutex::into_inner) {
            resume_unwind(payload);
        }
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        self.slot.is_over.store(true, Ordering::Relaxed);
    }
}

/// In a cache line of its own.
#[repr(align(64))]
#[derive(Default)]
pub struct CachePadded<V>(pub V);

impl JobSlot {
    fn serve(&self, worker: usize) {
        let (came, mut seen) = (Instant::now(), 0);
        let mut worked = came;
        while worked.elapsed() < PATIENCE && worked - came < TENURE && !self.is_over.load(Ordering::Relaxed) {
            let fork = self.forks.load(Ordering::Acquire);
            if fork == seen {
                // Between forks the pool may have other work, such as a survey.
                rayon::yield_now();
                std::hint::spin_loop();
            } else if let Ok(work) = self.work.try_read() {
                work.iter().for_each(|work| work(worker));
                (seen, worked) = (fork, Instant::now());
            }
        }
    }

    fn post(&self, work: Option<Work<'static>>) {
        for tries in 0.. {
            match self.work.try_write() {
                Ok(mut posted) => return *posted = work,
                Err(TryLockError::Poisoned(posted)) => return *posted.into_inner() = work,
                // The worker may be waiting for this very core.
                Err(TryLockError::WouldBlock) if tries > 1000u64 => std::thread::yield_now(),
                Err(TryLockError::WouldBlock) => std::hint::spin_loop(),
            }
        }
    }
}

/// While it lives, its work is in the slot.
struct Fork<'a>(&'a JobSlot);

impl<'a> Fork<'a> {
    /// The fork must be dropped, and not forgotten.
    fn open(slot: &'a JobSlot, work: Work<'a>) -> Self {
        // SAFETY: workers use the work only under the slot's read lock. `fork_join` drops the fork, which cannot
        // outlive the work, and that takes the work down under the write lock, also in a panic.
        #[expect(unsafe_code, reason = "a scope for each fork would have to wake its threads")]
        slot.post(Some(unsafe { std::mem::transmute::<Work<'a>, Work<'static>>(work) }));
        slot.forks.fetch_add(1, Ordering::Release);
        Self(slot)
    }
}

impl Drop for Fork<'_> {
    fn drop(&mut self) {
        self.0.post(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_job_is_done_once_and_before_the_join() {
        for threads in [1, 2, 5] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let mut pool = WorkerPool::default();
                for fork in 0..2000 {
                    let mut done = vec![0; fork % 13];
                    pool.fork_join(
                        done.iter_mut()
                            .map(|done| Box::new(move |worker| *done += usize::from(worker < threads)) as Job)
                            .collect(),
                    );
                    assert_eq!(done, vec![1; fork % 13]);
                }
            });
        }
    }

    #[test]
    fn a_panic_in_any_worker_reaches_the_caller() {
        rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(|| {
            // Neither job ends before both have begun, so each has a worker of its own.
            let (mut pool, both) = (WorkerPool::default(), std::sync::Barrier::new(2));
            let job = |worker| _ = (both.wait(), assert_eq!(worker, 0, "from the other thread"));
            let payload =
                catch_unwind(AssertUnwindSafe(|| pool.fork_join(vec![Box::new(job), Box::new(job)])));
            assert!(payload.unwrap_err().downcast_ref::<String>().unwrap().contains("from the other thread"));
        });
    }
}
