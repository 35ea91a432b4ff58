//! Finds a cluster's nearest neighbours in Ward's distance.
//!
//! The index is in single precision, and only ever rules clusters out, with a margin for rounding.
//! Whatever it lets through is measured in full precision.

use pulp::Simd;

use super::NOBODY;
use super::clusters::Clusters;
use super::index::{Index, Lanes, Level, WIDTH};

const LONGEST: usize = 10;

/// A merge's cost, then the other cluster: of equally near ones, the earliest wins.
type Rank = (f64, u32);

/// The few nearest clusters. In many dimensions, where a search is dear, they spare most repeat searches.
#[derive(Clone, Copy)]
pub struct Shortlist {
    clusters: [u32; LONGEST],
    /// The last one's rank. The clusters left out rank after it, and so does any merger of them.
    bar: Rank,
}

impl Default for Shortlist {
    fn default() -> Self {
        Self { clusters: [NOBODY; LONGEST], bar: (0.0, 0) }
    }
}

impl Shortlist {
    pub fn first(&self) -> u32 {
        self.clusters[0]
    }

    /// The nearest cluster as things now stand, if the list still proves it.
    pub fn nearest(&self, from: u32, clusters: &Clusters) -> Option<u32> {
        let listed = self.clusters.iter().take_while(|&&other| other != NOBODY);
        let ranks = listed.map(|&other| clusters.current(other)).map(|now| (clusters.cost(from, now), now));
        let best = ranks.reduce(|best, rank| if rank < best { rank } else { best })?;
        (best <= self.bar).then_some(best.1)
    }
}

pub fn shortlists(batch: &[u32], index: &Index, clusters: &Clusters) -> Vec<Shortlist> {
    pulp::Arch::new().dispatch(Search { batch, index, clusters })
}

/// Everything inlined into this is compiled once for each kind of vector instructions.
struct Search<'a> {
    batch: &'a [u32],
    index: &'a Index,
    clusters: &'a Clusters,
}

impl pulp::WithSimd for Search<'_> {
    type Output = Vec<Shortlist>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Shortlist> {
        let (mut found, mut point) = (Vec::with_capacity(self.batch.len()), Vec::new());
        let mut path = vec![Children::default(); self.index.levels.len()];
        for &cluster in self.batch {
            found.push(self.shortlist(simd, cluster, &mut point, &mut path));
        }
        found
    }
}

/// A node's children, to be taken cheapest first.
#[derive(Clone, Default)]
struct Children {
    node: usize,
    /// The least that each can cost, as a float's bits, with its lane in the last of them.
    keys: [u32; WIDTH],
    taken_below: u32,
}

impl Children {
    #[inline(always)]
    fn open(&mut self, node: usize, floors: Lanes) {
        (self.node, self.taken_below) = (node, 0);
        for (lane, (key, floor)) in self.keys.iter_mut().zip(floors).enumerate() {
            *key = floor.to_bits() & !(WIDTH as u32 - 1) | lane as u32;
        }
    }

    /// Those already taken wrap round to the top, where the empty ones' NaNs also sort.
    #[inline(always)]
    fn take(&mut self, limit: f32) -> Option<usize> {
        let least =
            self.keys.iter().fold(u32::MAX, |least, key| least.min(key.wrapping_sub(self.taken_below)));
        let key = least.saturating_add(self.taken_below);
        self.taken_below = key.wrapping_add(1);
        (key <= limit.to_bits() | (WIDTH as u32 - 1)).then_some(self.node * WIDTH + key as usize % WIDTH)
    }
}

impl Search<'_> {
    #[inline(always)]
    fn shortlist<S: Simd>(
        &self,
        simd: S,
        from: u32,
        point: &mut Vec<f32>,
        path: &mut [Children],
    ) -> Shortlist {
        let Index { dimensions, scale, ref levels, ref cluster_at, ref place_of, .. } = *self.index;
        let place = place_of[from as usize] as usize;
        point.clear();
        point.extend(
            levels[0].low[place / WIDTH * dimensions..][..dimensions].iter().map(|at| at[place % WIDTH]),
        );
        let lightness = levels[0].lightness[place / WIDTH][place % WIDTH];
        // Rounding the coordinates moves a distance by at most 2⁻²³ of the point's length.
        let slack = point.iter().map(|value| value * value).sum::<f32>() * 4e-11 + 1e-25;
        let margin = scale * scale * (1.002 + 2e-7 * dimensions as f64);

        let last = (dimensions / 2).min(LONGEST - 1);
        let (mut ranks, mut limit) = ([(f64::INFINITY, NOBODY); LONGEST], f32::INFINITY);
        let mut level = levels.len() - 1;
        path[level].open(0, floors(simd, &levels[level], 0, point, lightness, slack));
        while level < levels.len() {
            match path[level].take(limit) {
                None => level += 1,
                Some(child) if level > 0 => {
                    level -= 1;
                    path[level].open(child, floors(simd, &levels[level], child, point, lightness, slack));
                }
                Some(child) if child == place => {}
                Some(child) => {
                    let rank = (self.clusters.cost(from, cluster_at[child]), cluster_at[child]);
                    if rank < ranks[last] {
                        let mut at = last;
                        while at > 0 && rank < ranks[at - 1] {
                            ranks[at] = ranks[at - 1];
                            at -= 1;
                        }
                        ranks[at] = rank;
                        limit = (ranks[last].0 * margin) as f32;
                    }
                }
            }
        }
        Shortlist { clusters: ranks.map(|(_, cluster)| cluster), bar: ranks[last] }
    }
}

/// For each child of a node, the least that merging with anything in it can cost.
#[inline(always)]
fn floors<S: Simd>(simd: S, level: &Level, node: usize, point: &[f32], lightness: f32, slack: f32) -> Lanes {
    let axes = node * point.len()..(node + 1) * point.len();
    let zero = simd.splat_f32s(0.0);
    let mut floors = [-slack; WIDTH];
    let sums = S::as_mut_simd_f32s(&mut floors).0;
    if level.high.is_empty() {
        for (values, &at) in level.low[axes].iter().zip(point) {
            for (sum, &value) in sums.iter_mut().zip(S::as_simd_f32s(values).0) {
                let gap = simd.sub_f32s(value, simd.splat_f32s(at));
                *sum = simd.mul_add_e_f32s(gap, gap, *sum);
            }
        }
    } else {
        for ((low, high), &at) in level.low[axes.clone()].iter().zip(&level.high[axes]).zip(point) {
            let at = simd.splat_f32s(at);
            for ((sum, &low), &high) in
                sums.iter_mut().zip(S::as_simd_f32s(low).0).zip(S::as_simd_f32s(high).0)
            {
                let gap = simd.sub_f32s(simd.min_f32s(simd.max_f32s(at, low), high), at);
                *sum = simd.mul_add_e_f32s(gap, gap, *sum);
            }
        }
    }
    for (sum, &theirs) in sums.iter_mut().zip(S::as_simd_f32s(&level.lightness[node]).0) {
        *sum = simd.div_f32s(simd.max_f32s(*sum, zero), simd.add_f32s(theirs, simd.splat_f32s(lightness)));
    }
    floors
}
