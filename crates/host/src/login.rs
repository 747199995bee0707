//! What would let a command log in to a store on Postgres, in tackroom's place.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::secrets::login_in;
use crate::{Environment, keys};

const URL: &str = "TACKROOM_DB";

/// The URL's password as the server knows it, if that is not how it is written.
pub(crate) fn decoded_password(environment: &Environment) -> Option<String> {
    let url = environment.get(URL)?;
    password_of(url).filter(|password| !url.contains(&**password)).map(String::from)
}

/// The variables that the driver takes a credential from where the URL has none, and all others
/// that hold the same password. Any more `PG*` variables are the project's own.
pub(crate) fn variables(environment: &Environment) -> Vec<String> {
    let Some(url) = environment.get(URL) else { return Vec::new() };
    let has_password = password_of(url).is_some();
    let password = password_of(url).or_else(|| environment.get("PGPASSWORD").map(Cow::from));
    let has_key = url.split(['?', '&']).skip(1).any(|it| it.starts_with("sslkey="));
    let is_credential = |&(name, value): &(&str, &str)| match name {
        "PGPASSFILE" => !has_password,
        "PGSSLCERT" | "PGSSLKEY" => !has_key,
        _ => password.as_deref().is_some_and(|password| {
            (keys::is_named_secret(name) && value == password)
                || password_of(value).is_some_and(|found| found == password)
        }),
    };
    environment.texts().filter(is_credential).map(|(name, _)| name.to_owned()).collect()
}

fn password_of(url: &str) -> Option<Cow<'_, str>> {
    let (_, password) = login_in(url).filter(|(_, password)| !password.is_empty())?;
    Some(percent_decode_str(password).decode_utf8_lossy())
}
