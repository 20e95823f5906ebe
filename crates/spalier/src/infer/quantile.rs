//! The inverse of a distribution function.

/// Normal scores this close count as equal, so that rounding does not decide a tie.
const TOLERANCE: f64 = 1e-12;

/// Returns the least `x` at which the rising `score` reaches `target`; a whole number if
/// `is_whole`. The search starts from a normal distribution with these moments.
///
/// Normal scores are nearly straight lines in `x`, so a few secants find it.
pub(super) fn quantile(
    score: impl Fn(f64) -> f64,
    target: f64,
    (mean, deviation): (f64, f64),
    is_whole: bool,
) -> f64 {
    let snap = |x: f64| if is_whole { x.floor() } else { x };
    let probe = |x: f64| (x, score(x) - target + if is_whole { TOLERANCE } else { 0.0 });
    let stride = if deviation.is_normal() { deviation } else { 1.0 };
    let guess = Some(mean + target * stride).filter(|guess| guess.is_finite());
    let mut stride = if is_whole { stride.ceil() } else { stride };

    let mut low = probe(snap(guess.unwrap_or_default()));
    let mut high = low;
    while low.1 >= 0.0 && low.0 > f64::MIN {
        (low, high, stride) = (probe((low.0 - stride).max(f64::MIN)), low, 2.0 * stride);
    }
    while high.1 < 0.0 && high.0 < f64::MAX {
        (low, high, stride) = (high, probe((high.0 + stride).min(f64::MAX)), 2.0 * stride);
    }

    let (mut older, mut newer, mut round) = (low, high, 0_u32);
    loop {
        round += 1;
        let is_inside = |x: &f64| low.0 < *x && *x < high.0;
        let secant = newer.0 - newer.1 * (newer.0 - older.0) / (newer.1 - older.1);
        // Halving now and then bounds the search where secants crawl.
        let secant = Some(snap(secant)).filter(|x| is_inside(x) && !round.is_multiple_of(4));
        let Some(x) = secant.or(Some(snap(0.5 * low.0 + 0.5 * high.0)).filter(is_inside)) else {
            return high.0 + 0.0;
        };
        let point = probe(x);
        if !is_whole && point.1.abs() <= TOLERANCE {
            return x;
        }
        *(if point.1 < 0.0 { &mut low } else { &mut high }) = point;
        older = if newer.1.abs() < older.1.abs() { newer } else { older };
        newer = point;
    }
}
