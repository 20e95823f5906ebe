//! Converts blocks of a stream on several threads and keeps their order.

use std::sync::mpsc::sync_channel;
use std::thread;

/// Passes `convert(job)` to `consume` for every job in order, and stops at the first error.
///
/// The calling thread produces and consumes while others convert. At most two jobs per
/// thread are under way, which bounds the memory.
pub fn in_order<Job: Send, Done: Send, E>(
    jobs: impl Iterator<Item = Job>,
    convert: impl Fn(Job) -> Done + Sync,
    mut consume: impl FnMut(Done) -> Result<(), E>,
) -> Result<(), E> {
    /// Beyond this the one thread that reads and writes cannot keep up.
    const MAX_THREADS: usize = 8;
    const JOBS_PER_THREAD: usize = 2;

    let threads = spalier::Runtime::current().thread_count().min(MAX_THREADS);
    if threads <= 1 {
        return jobs.map(convert).try_for_each(consume);
    }
    thread::scope(|scope| {
        let convert = &convert;
        let mut workers = Vec::new();
        let spawn = || {
            let (submit, queue) = sync_channel(JOBS_PER_THREAD);
            let (deliver, results) = sync_channel(JOBS_PER_THREAD);
            scope.spawn(move || queue.iter().try_for_each(|job| deliver.send(convert(job)).ok()));
            (submit, results)
        };
        let (mut jobs, mut submitted, mut consumed) = (jobs.fuse(), 0, 0);
        loop {
            for job in jobs.by_ref().take(consumed + threads * JOBS_PER_THREAD - submitted) {
                if workers.len() < threads {
                    workers.push(spawn());
                }
                workers[submitted % threads].0.send(job).expect("workers outlive their queue");
                submitted += 1;
            }
            if consumed == submitted {
                return Ok(());
            }
            consume(workers[consumed % threads].1.recv().expect("every job has a result"))?;
            consumed += 1;
        }
    })
}
