//! The threads that help a caller.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// A caller waits awake for this long, because falling asleep and waking costs about as much.
const PATIENCE: Duration = Duration::from_micros(100);

pub(crate) struct Pool {
    threads: ThreadPool,
    process: u32,
    /// How many calls are under way.
    calls: AtomicUsize,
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
            placement: placement::Placement::new(&threads),
            threads,
            process,
            calls: AtomicUsize::new(0),
        }));
        pools.last().cloned()
    }

    /// Calls `help` on `helpers` of the threads and `work` on this one, and waits for them all.
    pub fn share(&self, helpers: usize, help: &(dyn Fn() + Sync), work: &dyn Fn()) {
        let place = |cores| {
            if self.threads.current_thread_index().is_none() {
                self.placement.set(cores);
            }
        };
        let (late, busy) = (AtomicUsize::new(helpers), AtomicUsize::new(helpers));
        self.calls.fetch_add(1, Relaxed);
        place(Cores::Others);
        self.threads.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    late.fetch_sub(1, Relaxed);
                    help();
                    busy.fetch_sub(1, Relaxed);
                });
            }
            work();
            let done = Instant::now();
            while busy.load(Relaxed) > 0 {
                if done.elapsed() > PATIENCE {
                    // A helper may be queueing behind another program, and this core is now free.
                    let is_idle =
                        late.load(Relaxed) == busy.load(Relaxed) && self.calls.load(Relaxed) == 1;
                    return place(if is_idle { Cores::This } else { Cores::All });
                }
                std::thread::yield_now();
            }
        });
        self.calls.fetch_sub(1, Relaxed);
    }
}

/// Where helpers may run, among the cores of their caller.
#[derive(Clone, Copy, PartialEq)]
enum Cores {
    /// In a virtual machine, Linux takes idle cores for busy ones and wakes a helper on its caller's
    /// core. Unless that is barred, calls of up to 10 ms gain nothing from threads.
    Others,
    This,
    All,
}

#[cfg(target_os = "linux")]
mod placement {
    use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    use super::{Cores, Mutex, ThreadPool};

    pub struct Placement {
        threads: Vec<Pid>,
        /// What was last asked for, and from which core.
        current: Mutex<(Cores, usize)>,
    }

    impl Placement {
        pub fn new(threads: &ThreadPool) -> Self {
            Self { threads: threads.broadcast(|_| gettid()), current: Mutex::new((Cores::All, 0)) }
        }

        pub fn set(&self, wanted: Cores) {
            let (core, Ok(mut current)) = (sched_getcpu(), self.current.try_lock()) else { return };
            if std::mem::replace(&mut *current, (wanted, core)) == (wanted, core) {
                return;
            }
            let Ok(mut cores) = sched_getaffinity(None) else { return };
            if cores.count() as usize <= self.threads.len() {
                return;
            }
            match wanted {
                Cores::Others => cores.unset(core),
                Cores::This => {
                    cores = CpuSet::new();
                    cores.set(core);
                }
                Cores::All => {}
            }
            // A refusal costs only speed.
            self.threads.iter().for_each(|&thread| _ = sched_setaffinity(Some(thread), &cores));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod placement {
    pub struct Placement;

    impl Placement {
        pub fn new(_: &super::ThreadPool) -> Self {
            Self
        }

        pub fn set(&self, _: super::Cores) {}
    }
}
