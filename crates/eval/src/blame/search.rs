//! Which hunks make a noisy case fail: a belief over theories, and the trials that test it best.
//!
//! Bisection trusts each answer, so one unlucky trial sends it the wrong way for good. Here each
//! trial only shifts the odds, and no pass rate has to be known beforehand.

/// Bit `i` is set if hunk `i` is applied.
pub type Blend = u128;

pub const MOST_HUNKS: usize = Blend::BITS as usize;

/// How likely a theory must be before it is given as the answer.
pub(super) const SURE: f64 = 0.98;

/// Pass rates without and with the harm. A smaller drop would take hundreds of trials to place.
const RATES: [(f64, f64); 13] = [
    (0.97, 0.02),
    (0.97, 0.2),
    (0.97, 0.45),
    (0.97, 0.65),
    (0.85, 0.02),
    (0.85, 0.2),
    (0.85, 0.35),
    (0.85, 0.5),
    (0.7, 0.02),
    (0.7, 0.2),
    (0.7, 0.35),
    (0.5, 0.02),
    (0.5, 0.15),
];

/// Theories of three hunks are too many in a longer diff.
const MOST_FOR_THREE: usize = 16;
const NEGLIGIBLE: f64 = 1e-9;
const RANDOM_BLENDS: usize = 24;
const LEADING_THEORIES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Theory {
    /// Each of these hunks does the harm by itself.
    Each(Blend),
    /// These do it only together.
    Together(Blend),
    /// The case does as well with the whole diff as without. It passes at the higher rate, or not.
    Nothing { is_high: bool },
    /// Every hunk does a little.
    Spread,
}

#[derive(Debug)]
struct Belief {
    theory: Theory,
    /// For each of [`RATES`]. Over all beliefs they sum to 1.
    odds: [f64; RATES.len()],
}

#[derive(Debug)]
pub(super) struct Search {
    hunks: usize,
    beliefs: Vec<Belief>,
    /// Blends that do not load or cannot be judged.
    unusable: Vec<Blend>,
    random: fastrand::Rng,
}

impl Search {
    /// For 1 to [`MOST_HUNKS`] hunks.
    pub(super) fn new(hunks: usize) -> Self {
        let sets = |size| sets(hunks, size);
        let threes = if hunks <= MOST_FOR_THREE { sets(3) } else { Vec::new() };
        let families: [(f64, Vec<Theory>); 7] = [
            (0.60, sets(1).into_iter().map(Theory::Each).collect()),
            (0.10, sets(2).into_iter().map(Theory::Each).collect()),
            (0.06, sets(2).into_iter().map(Theory::Together).collect()),
            (0.02, threes.iter().copied().map(Theory::Each).collect()),
            (0.01, threes.iter().copied().map(Theory::Together).collect()),
            (0.18, [true, false].map(|is_high| Theory::Nothing { is_high }).into()),
            (0.03, Vec::from_iter((hunks > 2).then_some(Theory::Spread))),
        ];
        let beliefs = families.into_iter().flat_map(|(share, theories)| {
            let odds = [share / theories.len() as f64; RATES.len()];
            theories.into_iter().map(move |theory| Belief { theory, odds })
        });
        let random = fastrand::Rng::with_seed(hunks as u64);
        let mut search = Self { hunks, beliefs: beliefs.collect(), unusable: Vec::new(), random };
        search.rescale();
        search
    }

    pub(super) fn whole(&self) -> Blend {
        Blend::MAX >> (MOST_HUNKS - self.hunks)
    }

    /// Up to `count` blends to try side by side, those whose verdicts would tell the most first.
    pub(super) fn next(&mut self, count: usize) -> Vec<Blend> {
        let mut blends = self.candidates();
        blends.sort_unstable();
        blends.dedup();
        blends.retain(|blend| !self.unusable.contains(blend));
        let summaries: Vec<_> = self.beliefs.iter().map(Belief::summary).collect();
        let worth = |blend| {
            let (mut rate, mut doubt) = (0.0, 0.0);
            for (belief, (odds, rates)) in self.beliefs.iter().zip(&summaries) {
                let own = belief.theory.rate(blend, self.hunks, *rates);
                (rate, doubt) = (rate + odds * own, doubt + odds * entropy(own));
            }
            entropy(rate) - doubt
        };
        let mut ranked: Vec<_> = blends.into_iter().map(|blend| (worth(blend), blend)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A second trial of a telling blend is worth more than the first of one that tells little.
        let best = ranked.first().map_or(0.0, |(worth, _)| *worth);
        ranked.retain(|(worth, _)| *worth >= 0.7 * best);
        ranked.into_iter().map(|(_, blend)| blend).cycle().take(count).collect()
    }

    fn candidates(&mut self) -> Vec<Blend> {
        let whole = self.whole();
        let mut blends = vec![0, whole];
        for belief in self.beliefs.iter().take(LEADING_THEORIES) {
            if let Theory::Each(set) | Theory::Together(set) = belief.theory {
                blends.extend([set, whole & !set]);
                blends.extend(members(set).flat_map(|hunk| {
                    let others = set & !(1 << hunk);
                    [1 << hunk, whole & !(1 << hunk), whole & !others]
                }));
            }
        }
        let mut draw = || self.random.u128(..) & whole;
        for _ in 0..RANDOM_BLENDS / 3 {
            blends.extend([draw(), draw() & draw(), draw() | draw()]);
        }
        // Neighbouring hunks are the likeliest to load together.
        blends.extend((1..4).map(|quarter| whole >> (self.hunks * quarter / 4)));
        blends
    }

    pub(super) fn record(&mut self, blend: Blend, passed: bool) {
        for Belief { theory, odds } in &mut self.beliefs {
            for (odds, rates) in odds.iter_mut().zip(RATES) {
                let rate = theory.rate(blend, self.hunks, rates);
                *odds *= if passed { rate } else { 1.0 - rate };
            }
        }
        self.rescale();
    }

    /// `blend` is not asked for again.
    pub(super) fn avoid(&mut self, blend: Blend) {
        self.unusable.push(blend);
    }

    /// Makes the odds sum to 1, with the likeliest theory first.
    fn rescale(&mut self) {
        let total: f64 = self.beliefs.iter().map(Belief::chance).sum();
        self.beliefs.iter_mut().flat_map(|it| &mut it.odds).for_each(|odds| *odds /= total);
        self.beliefs.retain(|belief| belief.chance() > NEGLIGIBLE);
        // The bits of positive numbers have their order.
        self.beliefs.sort_by_cached_key(|belief| std::cmp::Reverse(belief.chance().to_bits()));
    }

    /// The likeliest theory, and its chance.
    pub(super) fn leader(&self) -> (Theory, f64) {
        let is_nothing = |theory| matches!(theory, Theory::Nothing { .. });
        let first = self.beliefs.first().map_or(Theory::Spread, |belief| belief.theory);
        let alike =
            |it: &&Belief| it.theory == first || (is_nothing(it.theory) && is_nothing(first));
        (first, self.beliefs.iter().filter(alike).map(Belief::chance).sum())
    }

    /// For each hunk, the chance that it is among the causes.
    pub(super) fn suspicion(&self) -> Vec<f64> {
        let mut chances = vec![0.0; self.hunks];
        for belief in &self.beliefs {
            if let Theory::Each(set) | Theory::Together(set) = belief.theory {
                members(set).for_each(|hunk| chances[hunk] += belief.chance());
            }
        }
        chances
    }
}

impl Theory {
    /// Whether `blend` does the harm.
    pub(super) fn is_met_by(self, blend: Blend) -> bool {
        match self {
            Self::Each(set) => blend & set != 0,
            Self::Together(set) => blend & set == set,
            Self::Nothing { .. } | Self::Spread => false,
        }
    }

    fn rate(self, blend: Blend, hunks: usize, (high, low): (f64, f64)) -> f64 {
        match self {
            Self::Spread => high + (low - high) * f64::from(blend.count_ones()) / hunks as f64,
            Self::Nothing { is_high: false } => low,
            _ if self.is_met_by(blend) => low,
            _ => high,
        }
    }
}

impl Belief {
    fn chance(&self) -> f64 {
        self.odds.iter().sum()
    }

    /// Its chance, and the rates that it expects.
    fn summary(&self) -> (f64, (f64, f64)) {
        let (chance, weighted) = (self.chance(), self.odds.iter().zip(RATES));
        let add = |sum: (f64, f64), (odds, (high, low)): (&f64, (f64, f64))| {
            (sum.0 + odds * high / chance, sum.1 + odds * low / chance)
        };
        (chance, weighted.fold((0.0, 0.0), add))
    }
}

/// The hunks of a blend.
pub(super) fn members(blend: Blend) -> impl Iterator<Item = usize> {
    (0..MOST_HUNKS - blend.leading_zeros() as usize).filter(move |hunk| blend >> hunk & 1 == 1)
}

/// Every set of `size` among the first `hunks`.
fn sets(hunks: usize, size: usize) -> Vec<Blend> {
    if size == 0 {
        return vec![0];
    }
    let ending_in = |last: usize| sets(last, size - 1).into_iter().map(move |set| set | 1 << last);
    (0..hunks).flat_map(ending_in).collect()
}

fn entropy(rate: f64) -> f64 {
    -rate * rate.ln() - (1.0 - rate) * (1.0 - rate).ln()
}
