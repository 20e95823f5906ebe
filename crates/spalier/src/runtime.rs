//! How calls use the machine: threads, vector instructions and cancellation.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fearless_simd::Level;

use crate::pool::Pool;
use crate::{Error, Result};

/// Settings for everything that is called inside [`Runtime::run`].
///
/// By default all cores and the best vector instructions are used. The number of threads never
/// changes a result, not even in its last bit.
///
/// ```
/// # let weather = spalier::Hmm::new(
/// #     spalier::Chain::new(vec![1.0], spalier::ndarray::array![[1.0]])?,
/// #     spalier::Categorical::new(spalier::ndarray::array![[0.5, 0.5]])?)?;
/// # let days = spalier::Sequences::symbols(vec![0_u8, 1])?;
/// let alone = spalier::Runtime::default().threads(1).run(|| weather.log_likelihood(&days))?;
/// assert_eq!(alone, weather.log_likelihood(&days)?);
/// # Ok::<(), spalier::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Runtime {
    threads: usize,
    simd: Option<SimdLevel>,
    block_length: Option<usize>,
    cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

thread_local! {
    static CURRENT: RefCell<Runtime> = RefCell::default();
}

impl Runtime {
    /// The settings in force on this thread.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Uses at most `threads` threads, the calling one included; 0 means one per core.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Uses the given vector instructions. Results on different levels agree to rounding.
    #[must_use]
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { simd: Some(level), ..self }
    }

    /// Cuts data into blocks of about `steps` steps, with too short a warm-up. It is slow, and
    /// meant for tests: seams then fail and must be repaired.
    #[must_use]
    pub fn block_length(self, steps: usize) -> Self {
        Self { block_length: Some(steps.max(2)), ..self }
    }

    /// Makes a call end with [`Error::Cancelled`] once `cancelled` returns true. Every working
    /// thread asks it, up to many thousand times a second.
    #[must_use]
    pub fn cancel_when(self, cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancelled: Some(Arc::new(cancelled)), ..self }
    }

    /// Calls `work` with these settings in force.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Runtime);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(std::mem::take(&mut self.0));
            }
        }
        let _restore = Restore(CURRENT.replace(self.clone()));
        work()
    }

    /// Calls `work` on every item, in parallel, and returns the results in order.
    ///
    /// The calling thread takes part, so that short jobs do not wait for another to wake.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let items: Vec<T> = items.into_iter().collect();
        let helpers = self.thread_count().min(items.len()).saturating_sub(1);
        let Some(pool) = (helpers > 0).then(|| Pool::get(self.thread_count() - 1)).flatten() else {
            return items.into_iter().map(work).collect();
        };
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || {
            while let Some((item, result)) = next() {
                *result = Some(work(item));
            }
        };
        pool.share(helpers, &|| self.run(drain), &drain);
        results.into_iter().flatten().collect()
    }

    /// The number of threads that calls may use.
    pub fn thread_count(&self) -> usize {
        /// More threads than this only cost memory: no job is split any finer.
        const MOST: usize = 256;
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        if self.threads == 0 { *CORES } else { self.threads }.min(MOST)
    }

    pub(crate) fn level(&self) -> Level {
        self.simd.map_or_else(Level::new, |simd| simd.level)
    }

    pub(crate) fn forced_block_length(&self) -> Option<usize> {
        self.block_length
    }

    /// Asks the function of [`Runtime::cancel_when`], for long work outside this crate.
    ///
    /// # Errors
    /// [`Error::Cancelled`], if it says to stop.
    pub fn go_on(&self) -> Result<()> {
        match &self.cancelled {
            Some(cancelled) if cancelled() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

/// A set of vector instructions that this machine has.
#[derive(Clone, Copy)]
pub struct SimdLevel {
    name: &'static str,
    level: Level,
}

impl SimdLevel {
    /// Every level that the engine is compiled for and this machine can run, the best first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels =
            [("avx2", best.as_avx2().map(Level::Avx2)), ("sse2", best.as_sse2().map(Level::Sse2))];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [("native", Some(best))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }
}

impl fmt::Debug for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
