//! The secret values among a set of variables, for the redactor.

use std::path::{Path, PathBuf};

use tackroom_core::Source;

use crate::keys;

/// [`secrets_in_settings`], of those of `files` under `root` that can be read.
pub fn secrets_in_files(root: &Path, files: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    let texts = files.into_iter().filter_map(|file| Source::read(root, file).ok());
    texts.flat_map(|text| secrets_in_settings(text.text())).collect()
}

/// The secrets in the text of a file such as `.env`, which has a `NAME=value` on each line.
pub fn secrets_in_settings(text: &str) -> Vec<String> {
    let assignments = text.lines().filter_map(|line| line.split_once('='));
    let secret = |(name, value): (&str, &str)| {
        let name = name.split_whitespace().next_back()?;
        let value = value.trim();
        let value = match value.chars().next()? {
            quote @ ('"' | '\'') => value[1..].split(quote).next()?,
            _ => value.split(" #").next()?.trim_end(),
        };
        secret_part(name, value).map(str::to_owned)
    };
    assignments.filter_map(secret).collect()
}

/// The whole value if its name marks it as secret, or else the password of a URL.
pub(crate) fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    // `SSH_KEY=/home/me/.ssh/id` says where a secret is, and is none itself.
    let is_location = || value.starts_with('/') && Path::new(value).exists();
    if keys::is_named_secret(name) && !is_location() {
        return Some(value);
    }
    password_in(value)
}

pub(crate) fn password_in(url: &str) -> Option<&str> {
    // `postgres:postgres` would blot out an everyday word.
    login_in(url).filter(|(user, password)| user != password).map(|(_, password)| password)
}

/// A URL's user and password, as they are written. A password in a parameter comes without a user.
pub(crate) fn login_in(url: &str) -> Option<(&str, &str)> {
    let rest = url.split_once("://")?.1;
    match rest.split(['?', '&']).skip(1).find_map(|it| it.strip_prefix("password=")) {
        Some(password) => Some(("", password)),
        None => rest.split('/').next()?.rsplit_once('@')?.0.split_once(':'),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_found_by_their_names_or_inside_urls_however_they_are_quoted() {
        let text = "NODE_ENV=development\r\nexport DB_PASSWORD = 'one two' # old\nAPI_KEY=three # new\n\
                    URL=\"db://me:four@host/x\"\nLOCAL=db://db:db@host\nEMPTY_TOKEN=\n\
                    OTHER=db://host/x?user=me&password=five&a=b\n";
        assert_eq!(super::secrets_in_settings(text), ["one two", "three", "four", "five"]);
    }
}
