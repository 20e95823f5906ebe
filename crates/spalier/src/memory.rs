//! Hints about memory. They change no result, and are the only unsafe code of the crate.

/// `len` zeros, on large pages if they fill any.
pub(crate) fn zeros<T: Clone + Default>(len: usize) -> Vec<T> {
    on_large_pages(vec![T::default(); len])
}

/// Like [`zeros`], for entries that are still to be pushed.
pub(crate) fn room<T>(len: usize) -> Vec<T> {
    on_large_pages(Vec::with_capacity(len))
}

/// Writing to fresh memory costs a fault per page, which with 4 kB pages takes longer than
/// computing posteriors to put there.
fn on_large_pages<T>(buffer: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const LARGE_PAGE: usize = 2 << 20;
        let start = buffer.as_ptr().cast::<u8>();
        let skipped = start.align_offset(LARGE_PAGE);
        let bytes =
            (buffer.capacity() * size_of::<T>()).saturating_sub(skipped) / LARGE_PAGE * LARGE_PAGE;
        if bytes > 0 {
            // SAFETY: the range lies inside `buffer`, and this advice does not change its contents.
            #[allow(unsafe_code)]
            unsafe {
                libc::madvise(start.add(skipped).cast_mut().cast(), bytes, libc::MADV_HUGEPAGE);
            }
        }
    }
    buffer
}

/// Asks for the memory that lies `offset` entries from `entries` to be brought into cache.
///
/// Processors foresee neither table look-ups nor a walk backwards over rows that are read forwards.
/// Without this, such loops wait for memory half of the time.
#[inline(always)]
pub(crate) fn prefetch<T>(entries: &[T], offset: isize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..size_of_val(entries).div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = entries.as_ptr().wrapping_offset(offset).cast::<i8>().wrapping_add(64 * line);
        // SAFETY: a prefetch accepts any address, and every x86-64 has the instruction.
        #[allow(unsafe_code)]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(address);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (entries, offset);
}
