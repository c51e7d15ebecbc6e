//! Shares a batch with a private pool of threads, once it proves long enough to repay waking them.
//!
//! The clock decides only which thread does a job, never what comes of it.

use std::time::{Duration, Instant};
use std::{process, thread};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Several times what it costs to wake the pool and wait for it.
const WORTH_SHARING: Duration = Duration::from_micros(200);
/// How long to work alone before judging the pace.
const TRIAL: Duration = Duration::from_micros(30);
/// With the caller. Memory bandwidth runs out at about this many.
const MAX_THREADS: usize = 8;

/// Does every job, starting on this thread.
pub(super) fn for_each<T>(
    mut jobs: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let began = Instant::now();
    let mut done = 0;
    while jobs.len() > 2 {
        jobs.next().map(&work);
        done += 1;
        let spent = began.elapsed();
        if spent > TRIAL && spent.mul_f64(jobs.len() as f64 / f64::from(done)) > WORTH_SHARING {
            match pool() {
                Some(pool) => return share(pool, jobs, work),
                None => break,
            }
        }
    }
    jobs.for_each(work);
}

fn share<T>(
    pool: &ThreadPool,
    jobs: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let workers = pool.current_num_threads().min(jobs.len() - 1);
    let jobs = Mutex::new(jobs);
    let drain = || std::iter::from_fn(|| jobs.lock().next()).for_each(&work);
    pool.in_place_scope(|scope| {
        (0..workers).for_each(|_| scope.spawn(|_| drain()));
        drain();
    });
}

/// This process's pool, if it has cores to spare and can start threads.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, Option<&ThreadPool>)>> = Mutex::new(None);

    // After `fork` the threads are gone, perhaps with the lock held. So never wait for the lock,
    // and never drop a pool: a child process starts its own.
    let mut slot = POOL.try_lock()?;
    slot.take_if(|(owner, _)| *owner != process::id());
    slot.get_or_insert_with(|| (process::id(), start_pool())).1
}

fn start_pool() -> Option<&'static ThreadPool> {
    let workers = thread::available_parallelism().ok()?.get().min(MAX_THREADS) - 1;
    if workers == 0 {
        return None;
    }
    let builder = ThreadPoolBuilder::new().num_threads(workers);
    let pool = builder.thread_name(|index| format!("maskwright-{index}")).build().ok()?;
    Some(Box::leak(Box::new(pool)))
}
