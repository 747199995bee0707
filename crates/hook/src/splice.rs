//! Changes what a JSON text says, and keeps every byte of it that need not change.
//!
//! An item that goes into an empty list or object of the user's is put right behind the bracket,
//! where one of our own making has a line break. That is how the two are told apart when they are
//! empty again: theirs stays, and ours goes.

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Deserializer, Result, Value};

/// `text` is an object, or blank. The result is empty if nothing of the user's is left.
pub(crate) fn splice(text: &str, wanted: &Value) -> Result<String> {
    let rest = text.trim_start_matches('\u{feff}').trim_start();
    let (before, (old, after)) =
        (&text[..text.len() - rest.len()], rest.split_at(rest.trim_end().len()));
    let mut indents = old.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    let layout = Layout {
        indent: indents.find(|indent| !indent.is_empty()).unwrap_or("  "),
        line_end: if text.contains("\r\n") { "\r\n" } else { "\n" },
    };
    if old.is_empty() {
        return Ok(layout.fresh(wanted, 0)? + layout.line_end);
    }
    let wanted = Some(wanted).filter(|it| it.as_object().is_none_or(|it| !it.is_empty()));
    let new = layout.change(old, wanted, 0)?;
    Ok(new.map(|new| [before, &new, after].concat()).unwrap_or_default())
}

struct Layout<'a> {
    indent: &'a str,
    line_end: &'a str,
}

/// An element of a list or a member of an object, as it is written.
struct Item<'a> {
    /// From the bracket or comma before it to its value.
    head: &'a str,
    key: Option<String>,
    value: &'a str,
    /// The space before its comma.
    tail: &'a str,
}

impl Layout<'_> {
    /// `old`, made to say `wanted`. If nothing is wanted, what must stay of it.
    fn change(&self, old: &str, wanted: Option<&Value>, depth: usize) -> Result<Option<String>> {
        if wanted == Some(&serde_json::from_str(old)?) {
            return Ok(Some(old.to_owned()));
        }
        let (is_object, is_list) = (old.starts_with('{'), old.starts_with('['));
        let is_alike = |it: &Value| is_object && it.is_object() || is_list && it.is_array();
        if !wanted.map_or(is_object || is_list, is_alike) {
            return wanted.map(|it| self.fresh(it, depth)).transpose();
        }
        let (items, closing) = items(old)?;
        let (mut written, new) = match is_object {
            true => self.members(&items, wanted, depth + 1)?,
            false => self.elements(&items, wanted, depth + 1)?,
        };
        for item in new {
            let is_alone = written.is_empty() && items.is_empty();
            written.push(if is_alone { item } else { self.margin(depth + 1) + &item });
        }
        let begins_at_once = |first: &Item<'_>| !first.head.starts_with(char::is_whitespace);
        let is_theirs = items.first().is_none_or(|it| begins_at_once(it) && old.contains('\n'));
        let stays = wanted.is_some() || is_theirs || !written.is_empty();
        Ok(stays.then(|| [&old[..1], &written.join(","), closing].concat()))
    }

    /// Those that stay, and those to add.
    fn members(
        &self,
        items: &[Item<'_>],
        wanted: Option<&Value>,
        depth: usize,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let (mut kept, mut new) = (Vec::new(), Vec::new());
        for (at, item) in items.iter().enumerate() {
            let wanted = wanted.zip(item.key.as_ref()).and_then(|(all, key)| all.get(key));
            // Of a key that is given twice, the last counts.
            let value = match items[at + 1..].iter().any(|later| later.key == item.key) {
                true => wanted.map(|_| item.value.to_owned()),
                false => self.change(item.value, wanted, depth)?,
            };
            kept.extend(value.map(|value| [item.head, &value, item.tail].concat()));
        }
        for (key, value) in wanted.and_then(Value::as_object).into_iter().flatten() {
            if items.iter().all(|item| item.key.as_ref() != Some(key)) {
                new.push(format!("{}: {}", Value::from(&**key), self.fresh(value, depth)?));
            }
        }
        Ok((kept, new))
    }

    /// Those that stay, and those to add.
    fn elements(
        &self,
        items: &[Item<'_>],
        wanted: Option<&Value>,
        depth: usize,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let olds = items.iter().map(|item| serde_json::from_str(item.value));
        let olds: Vec<Value> = olds.collect::<Result<_>>()?;
        let mut wanted = wanted.and_then(Value::as_array).into_iter().flatten().peekable();
        let mut kept = Vec::new();
        for (at, item) in items.iter().enumerate() {
            let takes_its_place = |next: &&Value| olds[at] == **next || !olds[at..].contains(next);
            if let Some(next) = wanted.next_if(takes_its_place) {
                let value = self.change(item.value, Some(next), depth)?;
                kept.extend(value.map(|value| [item.head, &value, item.tail].concat()));
            }
        }
        Ok((kept, wanted.map(|value| self.fresh(value, depth)).collect::<Result<_>>()?))
    }

    fn fresh(&self, value: &Value, depth: usize) -> Result<String> {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indent.as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
        Ok(String::from_utf8_lossy(&bytes).replace('\n', &self.margin(depth)))
    }

    fn margin(&self, depth: usize) -> String {
        [self.line_end, &self.indent.repeat(depth)].concat()
    }
}

/// The items of a valid list or object, and all that follows the last.
fn items(text: &str) -> Result<(Vec<Item<'_>>, &str)> {
    let past_space = |at: usize| text.len() - text[at..].trim_start().len();
    let end_of_value = |at: usize| {
        let mut values = Deserializer::from_str(&text[at..]).into_iter::<IgnoredAny>();
        values.next().transpose().map(|_| at + values.byte_offset())
    };
    let (mut items, mut from) = (Vec::new(), 1);
    while past_space(from) < text.len() - 1 {
        let (mut start, mut key) = (past_space(from), None);
        if text.starts_with('{') {
            let end = end_of_value(start)?;
            key = Some(serde_json::from_str(&text[start..end])?);
            start = past_space(past_space(end) + 1);
        }
        let end = end_of_value(start)?;
        let is_last = past_space(end) == text.len() - 1;
        let tail = if is_last { "" } else { &text[end..past_space(end)] };
        items.push(Item { head: &text[from..start], key, value: &text[start..end], tail });
        from = if is_last { end } else { past_space(end) + 1 };
    }
    Ok((items, &text[from..]))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use crate::Cli;
    use crate::wiring::{install, is_complete, uninstall};

    #[test]
    fn uninstall_undoes_install_to_the_byte_however_the_file_is_laid_out() {
        // `~` is where space may stand.
        let own = [
            r#"~"allow"~:~[~"Bash(ls)"~,~"],}"~]~"#,
            r#"~"n"~:~12345678901234567890123~,~"f":1.10~"#,
            r#"~"u":"\u00e9\/é"~,~"u":null~"#,
        ];
        let hooks = [
            r#"~"hooks"~:~{~}~"#,
            r#"~"hooks":{~"Stop":[~]~}"#,
            r#""hooks":{~"Other":[]~,~"Stop":[~{~"hooks":[{"command":"mine"}]}~]~}~"#,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut members = Vec::from_iter(own.into_iter().filter(|_| random.bool()));
            members.extend(hooks.get(random.usize(0..4)));
            random.shuffle(&mut members);
            let shape =
                format!("{}~{{{}~}}~", ["", "\u{feff}"][random.usize(0..2)], members.join(","));
            let spaces = ["", "", " ", "\n  ", "\r\n\t"];
            let text =
                String::from_iter(shape.split('~').flat_map(|it| [it, spaces[random.usize(0..5)]]));

            let installed = install(Cli::Claude, &text).unwrap();
            let read: Value =
                serde_json::from_str(installed.trim_start_matches('\u{feff}')).unwrap();
            assert!(is_complete(&read, Cli::Claude), "{installed}");
            assert_eq!(uninstall(Cli::Claude, &installed).unwrap(), text, "{installed}");
        }
        assert_eq!(uninstall(Cli::Codex, &install(Cli::Codex, "").unwrap()).unwrap(), "");
    }
}
