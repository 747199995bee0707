//! A case that is being put together, and the files that it is written as.

use serde_json::{Map, Value, json};
use tackroom_core::{Source, yaml};

use super::Habits;

/// The order in which a reader wants the keys.
const ORDER: [&str; 26] = [
    "id",
    "description",
    "source",
    "tags",
    "flow",
    "step",
    "agent",
    "prompt",
    "with",
    "steps",
    "output",
    "workspace",
    "files",
    "user",
    "state",
    "turns",
    "simulate",
    "fixtures",
    "expect",
    "rubric",
    "must_include",
    "must_not_include",
    "expected_tools",
    "checks",
    "max_cost_usd",
    "max_seconds",
];

#[derive(Clone, Debug)]
pub struct Draft {
    id: String,
    keys: Map<String, Value>,
    /// By file name.
    patches: Vec<(String, Vec<u8>)>,
}

impl Draft {
    /// `keys` are those of the case that it starts from, if any.
    pub fn new(id: &str, mut keys: Map<String, Value>) -> Self {
        keys.insert("id".to_owned(), json!(id));
        for (alias, key) in [("task", "prompt"), ("inputs", "with")] {
            if let Some(value) = keys.remove(alias) {
                keys.insert(key.to_owned(), value);
            }
        }
        Self { id: id.to_owned(), keys, patches: Vec::new() }
    }

    /// The names of all the files that a case of this id may take.
    pub fn file_names(id: &str) -> [String; 3] {
        ["yaml", "patch", "earlier_work.patch"].map(|ending| format!("{id}.{ending}"))
    }

    /// `stem`, and then the same with a number, without end.
    pub fn ids_like(stem: &str) -> impl Iterator<Item = String> {
        [stem.to_owned()].into_iter().chain((2_u32..).map(move |number| format!("{stem}-{number}")))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn get(&self, key: &str) -> &Value {
        self.keys.get(key).unwrap_or(&Value::Null)
    }

    /// An empty value takes the key away.
    pub fn set(&mut self, key: &str, value: Value) {
        if [json!(null), json!(""), json!([]), json!({})].contains(&value) {
            self.keys.remove(key);
        } else {
            self.keys.insert(key.to_owned(), value);
        }
    }

    pub fn add_checks(&mut self, more: Vec<Value>) {
        self.extend("checks", more);
    }

    pub fn add_tag(&mut self, tag: &str) {
        self.extend("tags", vec![json!(tag)]);
    }

    fn extend(&mut self, key: &str, mut more: Vec<Value>) {
        let held = self.get(key).as_array().cloned().unwrap_or_default();
        more.retain(|item| !held.contains(item));
        self.set(key, [held, more].concat().into());
    }

    /// Takes away what is asked of a whole run, and says nothing of a part of it.
    pub fn forget_habits(&mut self) {
        for key in ["expected_tools", "max_cost_usd", "max_seconds", "max_turns"] {
            self.keys.remove(key);
        }
    }

    /// What the case already expects stays as it is.
    pub fn expect(&mut self, habits: &Habits) {
        let expected = [
            ("expected_tools", json!(habits.tools)),
            ("max_cost_usd", json!(habits.max_cost_usd)),
            ("max_seconds", json!(habits.max_seconds)),
        ];
        for (key, value) in expected {
            if self.get(key).is_null() {
                self.set(key, value);
            }
        }
    }

    /// Gives the workspace the patch that turns its commit into the starting point.
    pub fn patch(&mut self, patch: Vec<u8>) {
        let [_, name, _] = Self::file_names(&self.id);
        self.attach("patch", name, patch);
    }

    pub fn earlier_work(&mut self, patch: Vec<u8>) {
        let [.., name] = Self::file_names(&self.id);
        self.attach("earlier_work", name, patch);
    }

    fn attach(&mut self, key: &str, name: String, patch: Vec<u8>) {
        if patch.is_empty() {
            return;
        }
        let mut workspace = match self.get("workspace") {
            Value::String(commit) => json!({ "commit": commit }),
            other => other.clone(),
        };
        workspace[key] = json!(name);
        self.set("workspace", workspace);
        self.patches.push((name, patch));
    }

    /// Each file's name and content. The case comes last, so that it never lacks its patches.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let [name, ..] = Self::file_names(&self.id);
        self.patches.iter().cloned().chain([(name, self.text().into_bytes())]).collect()
    }

    /// YAML, or JSON, which is YAML too, if that would not read back as exactly the same.
    pub fn text(&self) -> String {
        let mut keys: Vec<_> = self.keys.clone().into_iter().collect();
        keys.sort_by_key(|(key, _)| {
            ORDER.iter().position(|known| known == key).unwrap_or(ORDER.len())
        });
        let case = Value::Object(keys.into_iter().collect());
        let is_exact = |text: &String| {
            yaml::parse::<Value>(&Source::new("", text)).is_ok_and(|read| read == case)
        };
        serde_saphyr::to_string(&case)
            .ok()
            .filter(is_exact)
            .unwrap_or_else(|| format!("{case:#}\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_task_reads_back_as_it_was() {
        let long = "word  ".repeat(60);
        for task in
            ["a\n\n  b: #c\n", " lead\nx", "a\r\nb", "123", "no", "a\n\n\n", "\u{1b}[0m", &long]
        {
            let mut draft = Draft::new("1e3", Map::new());
            draft.set("prompt", json!(task));
            let read: Value = yaml::parse(&Source::new("", &draft.text())).unwrap();
            assert_eq!(read, json!({ "id": "1e3", "prompt": task }));
        }
    }
}
