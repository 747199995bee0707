//! Reaching a Postgres server: with TLS, and the errors when it cannot be used.

use std::process::Command;

use tackroom_testkit::{POSTGRES_PASSWORD, Postgres};
use tempfile::TempDir;

use crate::db::Db;

/// An authority, a certificate for `localhost` that it has signed, and another authority.
const CERTIFICATES: &str = "
new='openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
for name in ours other; do $new -subj /CN=$name -keyout $name.key -out $name.crt; done
$new -subj /CN=localhost -keyout server.key -out server.crt -CA ours.crt -CAkey ours.key \
    -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
";

async fn is_encrypted(url: String) -> bool {
    Db::Postgres(url).open().await.server().await.unwrap().unwrap().1
}

async fn refused(url: String, why: &str) {
    let error = Db::Postgres(url).open_as("here").await.unwrap_err();
    assert!(error.to_string().contains(why), "{error}");
    assert!(!format!("{error} {error:?}").contains(POSTGRES_PASSWORD), "{error:?}");
}

#[tokio::test]
#[ignore = "needs Postgres and openssl"]
async fn a_certificate_is_checked_and_nothing_falls_back_to_plain_text() {
    let (server, dir) = (Postgres::start(), TempDir::new().unwrap());
    let made = Command::new("sh").args(["-ec", CERTIFICATES]).current_dir(&dir).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let trusting = |name: &str, host: &str| {
        let url = server.url().replace("127.0.0.1", host);
        format!("{url}?sslrootcert={}/{name}.crt", dir.path().display())
    };
    assert!(!is_encrypted(server.url()).await);
    refused(trusting("ours", "localhost"), "does not support TLS").await;
    refused(server.url() + "?sslmode=require", "does not support TLS").await;

    for file in ["server.crt", "server.key"] {
        let content = std::fs::read_to_string(dir.path().join(file)).unwrap();
        server.write(&format!("data/{file}"), &content);
    }
    server.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n");
    server.write("data/postgresql.auto.conf", "ssl = on\n");
    server.restart();
    assert!(is_encrypted(trusting("ours", "localhost")).await);
    assert!(is_encrypted(server.url() + "?sslmode=require").await);
    refused(trusting("ours", "127.0.0.1"), "not valid for name").await;
    refused(trusting("ours", "127.0.0.1") + "&sslmode=require", "not valid for name").await;
    refused(trusting("other", "localhost"), "UnknownIssuer").await;
    refused(trusting("other", "localhost") + "&sslmode=require", "UnknownIssuer").await;
    refused(trusting("missing", "localhost"), "missing.crt").await;
    refused(server.url() + "?sslmode=verify-full", "`sslrootcert=FILE`").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_database_that_cannot_be_used_is_named_with_the_cause() {
    let server = Postgres::start();
    refused(server.url_of("typo"), r#"/typo: database "typo" does not exist"#).await;
    refused(server.url().replace('@', "x@"), "password authentication failed").await;
    server.sql("CREATE DATABASE old TEMPLATE template0 LOCALE_PROVIDER libc ENCODING LATIN1");
    refused(server.url_of("old"), "create one in UTF8").await;

    server.sql("CREATE TABLE events (theirs INT); CREATE SCHEMA ours");
    refused(server.url(), "a database of its own").await;
    assert_eq!(server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"), "events");
    Db::Postgres(server.url() + "?options=-csearch_path%3Dours").open().await;

    server.stop();
    refused(server.url(), "Connection refused").await;
}
