//! The data resolver: asks the backend for what it knows, its form and its catalogs.
//!
//! Catalogs are fetched anew in every turn, so nothing is done with an item that has since gone.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};
use tackroom_core::Activity;
use tackroom_tool::{Purpose, Status};

use super::Turn;
use crate::contract::{Field, Item, Lookup, Shelf, UseCase};
use crate::state::Form;

/// It is kept with the conversation.
const MAX_KEPT_BYTES: usize = 64 << 10;

/// This turn's answers, by tool and arguments. `None` for a call that failed.
pub(super) type Fetched = HashMap<(String, String), Option<Arc<Value>>>;

#[derive(Debug, Default)]
pub(super) struct Data {
    /// The fields that the backend's form adds.
    pub(super) form: Vec<Field>,
    /// The use case has a form, and it is not known yet.
    pub(super) lacks_form: bool,
    /// The items that exist for this user, of each catalog that could be had.
    pub(super) catalogs: HashMap<String, Vec<Item>>,
    /// A form or a catalog was due and could not be had.
    pub(super) has_failed: bool,
}

impl Data {
    pub(super) fn fields<'a>(
        &'a self,
        use_case: &'a UseCase,
    ) -> impl Iterator<Item = &'a Field> + Clone {
        use_case.fields.iter().chain(&self.form)
    }

    pub(super) fn items(&self, field: &Field) -> Option<&[Item]> {
        self.catalogs.get(field.catalog()?).map(Vec::as_slice)
    }
}

impl Turn<'_> {
    /// Also brings the task's facts into line with what it finds, which may call for other data.
    pub(super) async fn resolve(&mut self, index: usize) -> Data {
        let use_case = self.use_case(index);
        if let Some(prefill) =
            use_case.prefill.as_ref().filter(|_| self.state.tasks[index].prefill.is_none())
            && let Some(Ok((_, known))) = self.fetch(prefill, index).await
        {
            self.state.tasks[index].prefill =
                self.keepable(&prefill.tool, &known).filter(|known| !known.is_null());
        }
        loop {
            let mut data = Data::default();
            self.resolve_form(index, &mut data).await;
            self.resolve_catalogs(index, &mut data).await;
            if !self.collect(index, &data, |collector| collector.reconcile()) {
                return data;
            }
        }
    }

    async fn resolve_form(&mut self, index: usize, data: &mut Data) {
        let use_case = self.use_case(index);
        let Some(lookup) = &use_case.form else { return };
        data.lacks_form = true;
        let task = &self.state.tasks[index];
        let wanted = lookup.arguments(task.values(), &self.state.user).and_then(Result::ok);
        if task.form.as_ref().is_none_or(|form| Some(&form.arguments) != wanted.as_ref()) {
            let fetched = self.fetch(lookup, index).await;
            data.has_failed |= fetched.is_some();
            self.state.tasks[index].form =
                fetched.and_then(Result::ok).and_then(|(arguments, schema)| {
                    Some(Form { arguments, schema: self.keepable(&lookup.tool, &schema)? })
                });
        }
        let Some(form) = &self.state.tasks[index].form else { return };
        let catalogs: Vec<_> = use_case.catalogs.keys().map(String::as_str).collect();
        match Field::of_form(&form.schema, &catalogs) {
            Ok(mut fields) => {
                fields.retain(|field| use_case.fields.iter().all(|own| own.id != field.id));
                (data.form, data.lacks_form, data.has_failed) = (fields, false, false);
            }
            Err(why) => {
                (self.state.tasks[index].form, data.has_failed) = (None, true);
                self.unusable(&lookup.tool, &why);
            }
        }
    }

    async fn resolve_catalogs(&mut self, index: usize, data: &mut Data) {
        let use_case = self.use_case(index);
        for (name, catalog) in &use_case.catalogs {
            if data.fields(use_case).all(|field| field.catalog() != Some(name)) {
                continue;
            }
            let items = match &catalog.shelf {
                Shelf::File(items) => catalog.scoped(items, &self.state.user),
                Shelf::Tool(lookup) => match self.fetch(lookup, index).await {
                    Some(Ok((_, listed))) => Item::list(&listed)
                        .and_then(|items| catalog.scoped(&items, &self.state.user)),
                    Some(Err(())) => Err("its tool failed".to_owned()),
                    None => continue,
                },
            };
            match items {
                Ok(items) => drop(data.catalogs.insert(name.clone(), items)),
                Err(why) => {
                    data.has_failed = true;
                    self.unusable(name, &why);
                }
            }
        }
    }

    /// A lookup's arguments and its answer, or `None` if it is not due yet. The trace has any cause.
    async fn fetch(
        &mut self,
        lookup: &Lookup,
        index: usize,
    ) -> Option<Result<(Map<String, Value>, Arc<Value>), ()>> {
        let arguments = lookup.arguments(self.state.tasks[index].values(), &self.state.user)?;
        let Ok(arguments) = arguments.map_err(|why| self.unusable(&lookup.tool, &why.to_string()))
        else {
            return Some(Err(()));
        };
        let key = (lookup.tool.clone(), Value::from(arguments.clone()).to_string());
        if !self.fetched.contains_key(&key) {
            let envelope = self.execute(&lookup.tool, &arguments, Purpose::Read).await.envelope;
            self.fetched
                .insert(key.clone(), (envelope.status == Status::Ok).then(|| envelope.data.into()));
        }
        Some(self.fetched[&key].clone().map(|data| (arguments, data)).ok_or(()))
    }

    fn keepable(&mut self, tool: &str, data: &Value) -> Option<Value> {
        if data.to_string().len() > MAX_KEPT_BYTES {
            self.unusable(tool, &format!("it is over the limit of {} KiB", MAX_KEPT_BYTES >> 10));
            return None;
        }
        Some(data.clone())
    }

    fn unusable(&mut self, name: &str, why: &str) {
        self.recorder
            .did_once(Activity::Notice { text: format!("`{name}` cannot be used: {why}") });
    }
}
