//! Whether a value fits its field, and what the user is told if it does not.

use serde_json::{Value, json};
use tackroom_core::{REDACTED, text};

use super::collector::Collector;
use crate::contract::{Field, Item, Kind};
use crate::phrase::{Line, Part, Stock};
use crate::state::Fact;
use crate::{Attachment, Origin};

/// Why a value was not taken: for the trace, and for the user if the fault may be theirs.
pub(super) struct Refusal {
    pub(super) why: String,
    pub(super) say: Vec<Line>,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { why, say: Vec::new() }
    }
}

impl Refusal {
    fn invalid(field: &Field, why: String) -> Self {
        let limit =
            |keyword: &str, stock: Stock| Some(stock.with(Part::value(field.each().get(keyword)?)));
        let limits = [limit("minimum", Stock::AtLeast), limit("maximum", Stock::AtMost)];
        let say = [Stock::Invalid.with(Part::phrase(&field.title))].into_iter();
        Self { why, say: say.chain(limits.into_iter().flatten()).collect() }
    }
}

impl Collector<'_> {
    /// `value` as a fact of `field`, if it is a valid one.
    pub(super) fn fact(
        &self,
        field: &Field,
        value: &Value,
        origin: Origin,
    ) -> Result<Fact, Refusal> {
        let invalid = |why: String| Refusal::invalid(field, why);
        let mut fact = Fact::new(value.clone(), origin);
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let named = match field.kind {
            Kind::Stated if value.as_str().is_some_and(|text| text.trim().is_empty()) => {
                return Err(invalid("it is blank".to_owned()));
            }
            Kind::Stated if origin != Origin::Form && value.to_string().contains(REDACTED) => {
                return Err(invalid("it held a secret, which was removed".to_owned()));
            }
            Kind::Stated => return field.schema.check(value).map(|()| fact).map_err(invalid),
            Kind::Chosen { .. } => {
                fact.items = self.items(field, names)?;
                fact.items.iter().map(|item| item.id.clone()).collect()
            }
            Kind::Attached => {
                let file = |name: &Value| {
                    let file = self.attachments.iter().find(|file| name == file.handle());
                    let file =
                        file.ok_or_else(|| invalid(format!("no attachment is called {name}")))?;
                    Ok(match field.each()["type"].as_str() {
                        Some("string") => name.clone(),
                        _ => json!(Attachment { text: None, ..file.clone() }),
                    })
                };
                names.iter().map(file).collect::<Result<Vec<_>, Refusal>>()?
            }
        };
        fact.value = match &named[..] {
            [_, ..] if field.takes_several() => named.into(),
            [one] => one.clone(),
            _ => {
                return Err(invalid(format!(
                    "it cannot take {}",
                    text::count(named.len(), "item")
                )));
            }
        };
        field.schema.check(&fact.value).map(|()| fact).map_err(invalid)
    }

    /// All of the items or none: half of what was asked for is not what was asked for.
    fn items(&self, field: &Field, ids: &[Value]) -> Result<Vec<Item>, Refusal> {
        let invalid = |why: String| Refusal::invalid(field, why);
        let listed =
            self.data.items(field).ok_or_else(|| "its catalog cannot be had".to_owned())?;
        let mut items: Vec<Item> = Vec::new();
        for id in ids {
            let item = listed
                .iter()
                .find(|item| item.is(id))
                .ok_or_else(|| invalid(format!("this user has no item {id}")))?;
            if !item.can_deliver {
                let say = vec![Stock::Undeliverable.with(Part::Text(item.label.clone()))];
                return Err(Refusal { why: format!("the item {id} cannot be delivered"), say });
            } else if !items.contains(item) {
                items.push(item.clone());
            }
        }
        Ok(items)
    }
}
