//! Tokens and money.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Tokens of one or more model calls. `input` excludes the cached ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
    }
}

/// US dollars. A sum is only as certain as its least certain part, so an unknown never reads as 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    Known(f64),
    /// What the calls would cost at list prices, as under a subscription.
    Estimate(f64),
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct InReport {
    cost_usd: Option<f64>,
    cost_is_estimate: bool,
}

impl Cost {
    pub const ZERO: Self = Self::Known(0.0);

    pub fn usd(self) -> Option<f64> {
        match self {
            Self::Known(usd) | Self::Estimate(usd) => Some(usd),
            Self::Unknown => None,
        }
    }

    /// The two fields that stand for a cost in JSON reports, for a field marked `flatten`.
    pub fn serialize_in_report<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_estimate = matches!(self, Self::Estimate(_));
        InReport { cost_usd: self.usd(), cost_is_estimate: is_estimate }.serialize(serializer)
    }

    pub fn deserialize_in_report<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let InReport { cost_usd, cost_is_estimate } = InReport::deserialize(from)?;
        Ok(cost_usd
            .map_or(Self::Unknown, if cost_is_estimate { Self::Estimate } else { Self::Known }))
    }

    /// The mean of `costs`, which is unknown if there are none.
    pub fn mean(costs: impl Iterator<Item = Self>) -> Self {
        match costs.fold((Self::ZERO, 0.0), |(sum, count), cost| (sum + cost, count + 1.0)) {
            (Self::Unknown, _) | (_, 0.0) => Self::Unknown,
            (Self::Known(usd), count) => Self::Known(usd / count),
            (Self::Estimate(usd), count) => Self::Estimate(usd / count),
        }
    }
}

impl Default for Cost {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Known(a), Self::Known(b)) => Self::Known(a + b),
            (Self::Known(a) | Self::Estimate(a), Self::Known(b) | Self::Estimate(b)) => {
                Self::Estimate(a + b)
            }
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = |usd: f64| {
            let digits = if usd > 0.0 && usd < 0.1 { 4 } else { 2 };
            format!("${usd:.digits$}")
        };
        f.pad(&match *self {
            Self::Known(usd) => dollars(usd),
            Self::Estimate(usd) => format!("{} (estimate)", dollars(usd)),
            Self::Unknown => "cost unknown".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Cost::{self, Estimate, Known, Unknown};

    #[test]
    fn a_sum_is_as_certain_as_its_least_certain_part() {
        assert_eq!([Known(1.0), Known(2.0)].into_iter().sum::<Cost>(), Known(3.0));
        assert_eq!([Known(1.0), Estimate(2.0)].into_iter().sum::<Cost>(), Estimate(3.0));
        assert_eq!([Known(1.0), Unknown, Known(2.0)].into_iter().sum::<Cost>().usd(), None);
    }
}
