//! Where a Postgres server is, and how far it is trusted. Its password is never shown.

use std::fmt;
use std::fs::File;
use std::str::FromStr;

use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tackroom_core::is_loopback;

use crate::{Result, StoreError};

/// The driver would ignore any other without a word.
const PARAMETERS: [&str; 11] = [
    "application_name",
    "dbname",
    "host",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

const FILES: [&str; 3] = ["sslcert", "sslkey", "sslrootcert"];

const SHAPE: &str = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
                     with any `/`, `?`, `#` or `%` in the password percent-encoded";

/// A checked `postgres://` URL.
#[derive(Clone)]
pub struct Address {
    pub(crate) options: AnyConnectOptions,
    shown: String,
}

impl FromStr for Address {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self> {
        let misshapen = || StoreError::Address(SHAPE.to_owned());
        let mut options: AnyConnectOptions = text.parse().map_err(|_| misshapen())?;
        let url = &mut options.database_url;
        // A password that is not escaped spills into the parts that messages show.
        let has_spilt = url.path().contains('@') || url.fragment().is_some();
        if has_spilt || !url.has_authority() || !["postgres", "postgresql"].contains(&url.scheme())
        {
            return Err(misshapen());
        }
        let names: Vec<_> = url.query_pairs().map(|(name, _)| name.into_owned()).collect();
        if let Some(unknown) = names.iter().find(|name| !PARAMETERS.contains(&name.as_str())) {
            if url.query().is_some_and(|query| query.contains('@'))
                || names.contains(&"password".into())
            {
                return Err(StoreError::Address(format!(
                    "one of its parameters is unknown; {SHAPE}"
                )));
            }
            let known = PARAMETERS.join(", ");
            return Err(StoreError::Address(format!("`{unknown}` is none of {known}")));
        }
        // The driver would not say which file it lacks.
        for (name, path) in url.query_pairs().filter(|(name, _)| FILES.contains(&&**name)) {
            File::open(&*path)
                .map_err(|why| StoreError::Address(format!("{name}={path}: {why}")))?;
        }
        let read = PgConnectOptions::from_url(url)
            .map_err(|error| StoreError::Address(error.to_string()))?;

        let has = |parameter: &str| names.iter().any(|name| name == parameter);
        let asked = has("sslmode").then(|| read.get_ssl_mode());
        // Of two values for a parameter, the later one counts.
        if let Some(mode) = stricter_mode(asked, has("sslrootcert"), is_local(&read))? {
            url.query_pairs_mut().append_pair("sslmode", mode);
        }
        if !has("application_name") {
            url.query_pairs_mut().append_pair("application_name", "tackroom");
        }
        let user = read.get_username();
        let host = read.get_socket().map_or(read.get_host().into(), |path| path.to_string_lossy());
        let (port, database) = (read.get_port(), read.get_database().unwrap_or(user));
        Ok(Self { shown: format!("postgres://{user}@{host}:{port}/{database}"), options })
    }
}

/// The `sslmode` to use in place of the one `asked` for, or of the driver's `prefer`.
fn stricter_mode(
    asked: Option<PgSslMode>,
    names_authority: bool,
    is_local: bool,
) -> Result<Option<&'static str>> {
    match asked {
        None if names_authority || !is_local => Ok(Some("verify-full")),
        Some(PgSslMode::Require) if names_authority => Ok(Some("verify-full")),
        // The driver trusts the system's authorities too, and anybody can have their signature.
        Some(PgSslMode::VerifyCa) => Err(StoreError::Address(
            "`sslmode=verify-ca` would accept any public certificate; choose `verify-full`"
                .to_owned(),
        )),
        Some(PgSslMode::Allow | PgSslMode::Prefer) if !is_local => Err(StoreError::Address(
            "its `sslmode` would fall back to plain text unseen; \
             leave it out, or choose `require` or `disable`"
                .to_owned(),
        )),
        _ => Ok(None),
    }
}

fn is_local(options: &PgConnectOptions) -> bool {
    let host = options.get_host();
    options.get_socket().is_some() || host.starts_with('/') || is_loopback(host)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_spoken_to_without_a_checked_certificate_unless_the_url_says_so() {
        let mode = |rest: &str| {
            let address: Address = format!("postgres://me:secret@{rest}").parse().ok()?;
            let read = PgConnectOptions::from_url(&address.options.database_url).unwrap();
            Some(format!("{:?}", read.get_ssl_mode()))
        };
        for (rest, expected) in [
            ("db.example/x", Some("VerifyFull")),
            ("192.0.2.1/x", Some("VerifyFull")),
            ("localhost.example/x", Some("VerifyFull")),
            ("localhost/x?host=db.example", Some("VerifyFull")),
            ("localhost/x?sslrootcert=/dev/null", Some("VerifyFull")),
            ("db.example/x?sslmode=require&sslrootcert=/dev/null", Some("VerifyFull")),
            ("db.example/x?sslmode=verify-ca&sslrootcert=/dev/null", None),
            ("db.example/x?sslmode=require", Some("Require")),
            ("db.example/x?sslmode=disable", Some("Disable")),
            ("db.example/x?sslmode=prefer", None),
            ("db.example/x?sslmode=allow", None),
            ("db.example/x?sslmod=disable", None),
            ("localhost/x", Some("Prefer")),
            ("127.0.0.1/x", Some("Prefer")),
            ("[::1]/x", Some("Prefer")),
            ("%2Frun%2Fpostgresql/x", Some("Prefer")),
        ] {
            assert_eq!(mode(rest).as_deref(), expected, "{rest}");
        }
    }

    #[test]
    fn no_piece_of_a_password_is_shown_however_it_is_written() {
        for between in ["", "/", "?", "#", "@", ":", "%", "&", "=", " ", "?a=", "/a?"] {
            for head in ["zzz", "555"] {
                for url in [
                    format!("postgres://me:{head}{between}qqq@db.example/x"),
                    format!("postgres://db.example/x?password={head}{between}qqq"),
                    format!("mysql://me:{head}{between}qqq@db.example/x"),
                    format!("host=db.example password={head}{between}qqq"),
                ] {
                    let shown = format!("{:?}", url.parse::<Address>());
                    assert!(!shown.contains(head) && !shown.contains("qqq"), "{url}: {shown}");
                }
            }
        }
    }
}
