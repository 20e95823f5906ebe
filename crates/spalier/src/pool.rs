//! The threads that help a caller.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// A caller waits awake for this long, because falling asleep and waking costs about as much.
const PATIENCE: Duration = Duration::from_micros(200);

pub(crate) struct Pool {
    threads: ThreadPool,
    process: u32,
    #[cfg(target_os = "linux")]
    placement: placement::Placement,
}

impl Pool {
    /// A pool of `size` threads that belongs to this process, or `None` if the system gives none.
    pub fn get(size: usize) -> Option<Arc<Self>> {
        // A forked child inherits its parent's pools without their threads, so it starts its own.
        static POOLS: Mutex<Vec<Arc<Pool>>> = Mutex::new(Vec::new());
        let process = std::process::id();
        let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        let suits = |pool: &&Arc<Self>| {
            pool.process == process && pool.threads.current_num_threads() == size
        };
        if let Some(pool) = pools.iter().find(suits) {
            return Some(pool.clone());
        }
        let builder =
            ThreadPoolBuilder::new().num_threads(size).thread_name(|i| format!("spalier-{i}"));
        let threads = builder.build().ok()?;
        pools.push(Arc::new(Self {
            #[cfg(target_os = "linux")]
            placement: placement::Placement::new(&threads),
            threads,
            process,
        }));
        pools.last().cloned()
    }

    /// Calls `help` on `helpers` of the threads and `work` on this one, and waits for them all.
    pub fn share(&self, helpers: usize, help: &(dyn Fn() + Sync), work: &dyn Fn()) {
        #[cfg(target_os = "linux")]
        if self.threads.current_thread_index().is_none() {
            self.placement.avoid_this_core();
        }
        let busy = AtomicUsize::new(helpers);
        self.threads.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    help();
                    busy.fetch_sub(1, Relaxed);
                });
            }
            work();
            let done = Instant::now();
            while busy.load(Relaxed) > 0 && done.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        });
    }
}

/// In a virtual machine, Linux takes idle cores for busy ones and wakes a thread on the core of the
/// one that woke it. Calls of up to 10 ms then gain nothing from threads, unless that core is barred.
#[cfg(target_os = "linux")]
mod placement {
    use rustix::thread::{Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    use super::{AtomicUsize, Relaxed, ThreadPool};

    pub struct Placement {
        threads: Vec<Pid>,
        barred: AtomicUsize,
    }

    impl Placement {
        pub fn new(threads: &ThreadPool) -> Self {
            Self { threads: threads.broadcast(|_| gettid()), barred: AtomicUsize::new(usize::MAX) }
        }

        /// Lets the pool's threads use every core that this thread may use, but for the one it is on.
        pub fn avoid_this_core(&self) {
            let core = sched_getcpu();
            if self.barred.swap(core, Relaxed) == core {
                return;
            }
            let Ok(mut cores) = sched_getaffinity(None) else { return };
            if cores.count() as usize > self.threads.len() {
                cores.unset(core);
                // A refusal costs only speed.
                self.threads.iter().for_each(|&id| _ = sched_setaffinity(Some(id), &cores));
            }
        }
    }
}
