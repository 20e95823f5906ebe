//! Large, fresh buffers.

/// `len` zeros. Writing to fresh memory costs a fault per page, which with 4 kB pages takes longer
/// than computing posteriors to put there, so large buffers ask for large pages.
pub(crate) fn zeros<T: Clone + Default>(len: usize) -> Vec<T> {
    let buffer = vec![T::default(); len];
    #[cfg(target_os = "linux")]
    {
        const LARGE_PAGE: usize = 2 << 20;
        let start = buffer.as_ptr().cast::<u8>();
        let skipped = start.align_offset(LARGE_PAGE);
        let bytes =
            size_of_val(buffer.as_slice()).saturating_sub(skipped) / LARGE_PAGE * LARGE_PAGE;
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
