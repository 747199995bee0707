//! Limits how often each of many callers may do something, by the generic cell rate algorithm.

use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Lets each key have a whole period's share at once, and after that one every so often.
#[derive(Debug)]
pub(crate) struct Rate<K> {
    period: Duration,
    interval: Duration,
    /// When each key will have its whole share back.
    rested: Mutex<HashMap<K, Instant>>,
}

impl<K: Clone + Eq + Hash> Rate<K> {
    pub(crate) fn new(times: NonZeroU32, period: Duration) -> Self {
        Self { period, interval: period / times.get(), rested: Mutex::default() }
    }

    /// Counts one use against all of `keys`, or against none and says how long to wait.
    pub(crate) fn admit(&self, keys: &[K], now: Instant) -> Result<(), Duration> {
        let mut rested = self.rested.lock().unwrap_or_else(PoisonError::into_inner);
        let after =
            |rested: Option<&Instant>| rested.map_or(now, |&at| at.max(now)) + self.interval;
        let debt = keys.iter().map(|key| after(rested.get(key)) - now).max().unwrap_or_default();
        if debt > self.period {
            return Err(debt - self.period);
        }
        // Before the table would grow, it forgets those who owe nothing.
        if rested.len() + keys.len() > rested.capacity() {
            rested.retain(|_, at| *at > now);
            let kept = rested.len();
            rested.reserve(kept + keys.len());
        }
        for key in keys {
            let at = after(rested.get(key));
            rested.insert(key.clone(), at);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn three_a_minute() -> Rate<u32> {
        Rate::new(NonZeroU32::new(3).unwrap(), SECOND * 60)
    }

    #[test]
    fn a_burst_is_allowed_and_then_the_wait_that_is_named_is_exactly_enough() {
        let (rate, start) = (three_a_minute(), Instant::now());
        assert_eq!(
            [(); 4].map(|()| rate.admit(&[1], start)),
            [Ok(()), Ok(()), Ok(()), Err(SECOND * 20)]
        );
        assert_eq!(rate.admit(&[1], start + SECOND * 19), Err(SECOND));
        assert_eq!(rate.admit(&[1], start + SECOND * 20), Ok(()));
    }

    #[test]
    fn a_refusal_costs_none_of_its_keys_anything() {
        let (rate, now) = (three_a_minute(), Instant::now());
        (0..3).for_each(|_| rate.admit(&[1], now).unwrap());
        assert!((0..9).all(|_| rate.admit(&[2, 1], now).is_err()));
        assert!((0..3).all(|_| rate.admit(&[2], now).is_ok()));
    }

    #[test]
    fn callers_who_have_left_take_no_memory() {
        let (rate, start) = (three_a_minute(), Instant::now());
        (0..100_000).for_each(|key| rate.admit(&[key], start + SECOND * key).unwrap());
        assert!(rate.rested.lock().unwrap().capacity() < 200);
    }
}
