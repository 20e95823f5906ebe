//! experimental
use super::lexicon::Look;
use super::table::{Table, mix};
use crate::corpus::{Lesson, Tag};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub struct Factor {
    pub outcome: u16,
    pub base: usize,
    pub levels: Vec<(u16, f32)>,
    pub weight: f32,
}
const NAMES: [&str; 9] = ["T2", "T1", "T", "C2", "C1", "C", "K2", "K1", "K"];
pub static FACTORS: std::sync::LazyLock<Vec<Factor>> = std::sync::LazyLock::new(|| {
    let mask = |s: &str| {
        s.split('+')
            .filter(|s| *s != "0")
            .map(|n| 1 << NAMES.iter().position(|x| *x == n).unwrap())
            .sum::<u16>()
    };
    std::env::var("F")
        .unwrap_or(
            "T:0:0,T1,T2+T1,T2+T1+C2+C1 C:1:T,T+T1,T+T1+C1 T:1:T1,T1+K1:0.7 T1:1:T,T+K:0.7".into(),
        )
        .split_whitespace()
        .map(|f| {
            let p: Vec<_> = f.split(':').collect();
            Factor {
                outcome: mask(p[0]),
                base: p[1].parse().unwrap(),
                levels: p[2]
                    .split(',')
                    .map(|l| {
                        let (m, t) = l.split_once('@').unwrap_or((l, "2"));
                        (mask(m), t.parse().unwrap())
                    })
                    .collect(),
                weight: p.get(3).map_or(1.0, |w| w.parse().unwrap()),
            }
        })
        .collect()
});
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Factors {
    table: Table,
}
pub type Window = [u64; 9];
pub fn window(tags: [Tag; 3], looks: &[Look]) -> Window {
    [
        tags[0].into(),
        tags[1].into(),
        tags[2].into(),
        looks[0].shape.into(),
        looks[1].shape.into(),
        looks[2].shape.into(),
        looks[0].key.into(),
        looks[1].key.into(),
        looks[2].key.into(),
    ]
}
fn sum(mut mask: u16, w: &Window) -> u64 {
    let mut s = 0u64;
    while mask != 0 {
        let i = mask.trailing_zeros() as usize;
        s = s.wrapping_add((w[i] + 1).wrapping_mul(mix(i as u64 + 77) | 1));
        mask &= mask - 1;
    }
    s
}
impl Factors {
    pub fn learn(lesson: Lesson<'_>, looks: &[Look]) -> Self {
        let mut counts = HashMap::<(u64, u64), u32>::default();
        for s in lesson.sentences {
            let edge = lesson.tags as Tag;
            let (mut t, mut l) = ([edge; 3], [Look::default(); 3]);
            for i in s.start..=s.end {
                let (nt, nl) = if i == s.end {
                    (edge, Look::default())
                } else {
                    (lesson.tag_of[i], looks[lesson.corpus.word_of[i] as usize])
                };
                (t, l) = ([t[1], t[2], nt], [l[1], l[2], nl]);
                let w = window(t, &l);
                for (fi, f) in FACTORS.iter().enumerate() {
                    for (m, _) in &f.levels {
                        *counts
                            .entry((sum(*m, &w).wrapping_add(fi as u64), sum(f.outcome, &w)))
                            .or_default() += 1;
                    }
                }
            }
        }
        let mut totals = HashMap::<u64, (u32, u32)>::default();
        for (&(c, _), &n) in &counts {
            let e = totals.entry(c).or_default();
            e.0 += n;
            e.1 += 1;
        }
        let mut e: Vec<_> = counts
            .iter()
            .map(|(&(c, o), &n)| {
                (mix(mix(c).wrapping_add(o)), (n as f32 / totals[&c].0 as f32).to_bits())
            })
            .collect();
        e.extend(totals.iter().map(|(&c, &(n, k))| (mix(c), (k as f32 / n as f32).to_bits())));
        Self { table: Table::new(e) }
    }
    pub fn score(&self, w: &Window, triple: bool, p: &[f32]) -> f32 {
        let (mut total, mut at) = (0.0, 0);
        for (fi, f) in FACTORS.iter().enumerate() {
            let own = &p[at..];
            at += 1 + f.levels.len();
            if f.levels.iter().any(|l| (l.0 | f.outcome) & 1 == 1) != triple {
                continue;
            }
            let (mut prob, mut base, o) =
                (if f.outcome >= 64 { 1e-4 } else { 0.02 }, 1.0, sum(f.outcome, w));
            for (i, (m, _)) in f.levels.iter().enumerate() {
                let c = mix(sum(*m, w).wrapping_add(fi as u64));
                if let Some(k) = self.table.get(c) {
                    let k = f32::from_bits(k) * own[1 + i];
                    prob = (self.table.get(mix(c.wrapping_add(o))).map_or(0.0, f32::from_bits)
                        + k * prob)
                        / (1.0 + k);
                }
                if i + 1 == f.base {
                    base = prob;
                }
            }
            total += own[0] * (prob / base).ln();
        }
        total
    }
}
