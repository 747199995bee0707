//! Prices many responses with few look-ups.

use std::collections::HashMap;

use jiff::Timestamp;
use tackroom_core::{Cost, Usage};
use tackroom_model::{Tariff, list_price};

use crate::item::Tokens;

const DAY: i64 = 24 * 60 * 60;

/// Each model's list prices by day, since they change at midnight UTC.
#[derive(Default)]
pub(crate) struct Prices(HashMap<String, HashMap<Option<i64>, Option<Tariff>>>);

impl Prices {
    /// Decodes the table now, if that has not been done.
    pub(crate) fn prepare() {
        list_price("", Usage::default());
    }

    pub(crate) fn cost(&mut self, model: &str, at: Option<Timestamp>, tokens: Tokens) -> Cost {
        if tokens.usage() == Usage::default() {
            return Cost::ZERO;
        }
        let days = match self.0.get_mut(model) {
            Some(days) => days,
            None => self.0.entry(model.to_owned()).or_default(),
        };
        let tariff = days.entry(at.map(|at| at.as_second().div_euclid(DAY)));
        let tariff =
            tariff.or_insert_with(|| Tariff::listed(model, at.and_then(|at| at.try_into().ok())));
        tariff.as_ref().map_or(Cost::Unknown, |it| it.cost(tokens.usage(), tokens.hour_writes()))
    }
}
