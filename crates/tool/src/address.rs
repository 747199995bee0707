//! URLs with places for values. A value fills its place and can change nothing else.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::Value;
use tackroom_core::{Diagnostic, Spanned};
use tackroom_host::Environment;

use crate::Call;
use crate::call::as_text;

/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const PLACES: &str = "write {user.NAME}, {fields.NAME}, {conversation} or {env.NAME}";

pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

#[derive(Clone, Debug)]
pub(crate) struct Address {
    parts: Vec<Part>,
    /// Its scheme, host and port, or the variable that must be set before they are known.
    server: Result<Url, String>,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    User(Vec<String>),
    Field(Vec<String>),
    Conversation,
}

impl Address {
    pub(crate) fn parse(
        url: &Spanned<String>,
        variables: &Environment,
    ) -> Result<Self, Diagnostic> {
        let (mut parts, mut unset) = (Vec::new(), None);
        let (mut text, mut rest) = (String::new(), url.trim());
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = (after.split_once('}'))
                .ok_or_else(|| url.span.error("this URL has a `{` without its `}`").help(PLACES))?;
            text.push_str(before);
            rest = after;
            let path: Vec<_> = name.trim().split('.').collect();
            let owned = |path: &[&str]| path.iter().map(ToString::to_string).collect();
            let part = match path[..] {
                ["env", variable] => {
                    match variables.get(variable) {
                        Some(value) => text.push_str(value.trim().trim_end_matches('/')),
                        None => unset = Some(variable.to_owned()),
                    }
                    continue;
                }
                ["conversation"] => Part::Conversation,
                ["user", _, ..] if !path.contains(&"") => Part::User(owned(&path[1..])),
                ["fields", _, ..] if !path.contains(&"") => Part::Field(owned(&path[1..])),
                _ => {
                    let error = url.span.narrow(name).error(format!("a URL has no `{{{name}}}`"));
                    return Err(error.help(PLACES));
                }
            };
            parts.extend([Part::Text(std::mem::take(&mut text)), part]);
        }
        parts.push(Part::Text(text + rest));
        let server = match unset {
            Some(variable) => Err(variable),
            None => Ok(server_of(&parts).map_err(|why| url.span.error(why))?),
        };
        Ok(Self { parts, server })
    }

    pub(crate) fn server(&self) -> Result<&Url, String> {
        self.server
            .as_ref()
            .map_err(|variable| format!("its URL needs {variable}, which is not set"))
    }

    pub(crate) fn has_places(&self) -> bool {
        self.parts.len() > 1
    }

    /// The arguments that have a place in it.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Field(path) => path.first().map(String::as_str),
            _ => None,
        })
    }

    pub(crate) fn fill(&self, call: &Call<'_>) -> Result<Url, String> {
        Url::parse(&self.filled(call)?).map_err(|error| format!("its URL is not valid: {error}"))
    }

    /// Fails only for what the call lacks, whatever the environment does.
    pub(crate) fn filled(&self, call: &Call<'_>) -> Result<String, String> {
        let mut url = String::new();
        for part in &self.parts {
            let (name, value) = match part {
                Part::Text(text) => {
                    url.push_str(text);
                    continue;
                }
                Part::Conversation => ("conversation".into(), Some(call.conversation.into())),
                Part::User(path) => {
                    (format!("user.{}", path.join(".")), follow(Some(call.user), path).map(as_text))
                }
                Part::Field(path) => {
                    let value = follow(call.arguments.get(&path[0]), &path[1..]);
                    (format!("fields.{}", path.join(".")), value.map(as_text))
                }
            };
            let value =
                value.ok_or_else(|| format!("its URL needs `{name}`, which has no value"))?;
            // No encoding keeps these from naming another path: `%2e%2e` also means the parent.
            if !url.contains('?') && matches!(&*value, "" | "." | "..") {
                return Err(format!("`{name}` is \"{value}\", which cannot stand in a URL's path"));
            }
            url.push_str(&encoded(&value));
        }
        Ok(url)
    }
}

fn follow<'a>(start: Option<&'a Value>, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(start?, |value, key| value.get(key)).filter(|value| !value.is_null())
}

/// What stands before the first place, which must already settle where requests go.
fn server_of(parts: &[Part]) -> Result<Url, String> {
    let Some(Part::Text(start)) = parts.first() else { return Err("this URL is empty".to_owned()) };
    let rest = (start.strip_prefix("http://").or_else(|| start.strip_prefix("https://")))
        .ok_or("a tool's URL must start with http:// or https://")?;
    if parts.len() > 1 && !rest.trim_start_matches('/').contains(['/', '?']) {
        return Err(
            "a value cannot be part of a URL's host: it may follow the first `/`".to_owned()
        );
    }
    let url = Url::parse(start).map_err(|error| format!("this is not a URL: {error}"))?;
    if url.password().is_some() {
        return Err("a password does not belong in a URL: send it by `headers_env`".to_owned());
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use serde_json::json;

    use super::*;
    use crate::Purpose;

    fn parse(url: &str) -> Result<Address, Diagnostic> {
        let variables = Environment::default().with("API", "https://bank.test/v2/");
        Address::parse(&Spanned::given(url.to_owned()), &variables)
    }

    fn fill(url: &str, value: &str) -> Result<Url, String> {
        let (user, arguments) = (json!({"id": value}), json!({"q": {"text": value}}));
        let arguments = arguments.as_object().unwrap();
        let call = Call { arguments, user: &user, conversation: "c", purpose: Purpose::Read };
        parse(url).unwrap().fill(&call)
    }

    #[test]
    fn any_value_arrives_as_itself_and_leaves_the_rest_of_the_url_alone() {
        let pieces =
            ["/", "\\", "..", ".", "%2e", "%", "?", "#", "&", "=", "+", " ", "\n", "é", "{"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let value: String =
                (0..random.usize(..4)).map(|_| random.choice(pieces).unwrap()).collect();
            let Ok(url) = fill("{env.API}/users/{user.id}/files?q={fields.q.text}&n=1", &value)
            else {
                assert!(["", ".", ".."].contains(&&*value), "{value:?} was refused");
                continue;
            };
            let path = url.path_segments().unwrap();
            let path: Vec<_> = path.map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
            assert_eq!(path, ["v2", "users", &value, "files"]);
            let query: Vec<_> = url.query_pairs().collect();
            assert_eq!(query, [("q".into(), (&*value).into()), ("n".into(), "1".into())]);
        }
    }

    #[test]
    fn a_url_that_could_go_astray_is_refused() {
        for (url, why) in [
            ("https://{user.id}.bank.test/", "host"),
            ("https://bank.test{user.id}", "host"),
            ("https:///{user.id}", "host"),
            ("{fields.url}", "must start with http"),
            ("file:///etc/hosts", "must start with http"),
            ("https://bank.test/{usr.id}", "no `{usr.id}`"),
            ("https://bank.test/{user.id", "without its `}`"),
            ("https://me:secret@bank.test/", "headers_env"),
        ] {
            let error = parse(url).unwrap_err().message;
            assert!(error.contains(why), "{url}: {error}");
        }
        assert!(fill("https://bank.test/{user.name}", "x").unwrap_err().contains("`user.name`"));
        assert!(parse("{env.UNSET}/x").unwrap().server().unwrap_err().contains("UNSET"));
    }
}
