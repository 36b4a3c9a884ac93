//! Connecting to PostgreSQL: migrations, passwords and TLS.

use futures_util::future::join_all;
use toolcrib::storage::Database;

use super::{Replica, count_in, increment, toolcrib};
use crate::mcp::harness::until;
use crate::neighbours::kind_of;
use crate::support::assert_has;
use crate::support::postgres::{Postgres, connect};
use crate::support::scratch::{Scratch, run};
use crate::support::stores::new_database;

async fn check(url: &str) -> String {
    let checked = Database::postgres(url, None).unwrap().check().await;
    checked.map_or_else(|problem| format!("{problem:#}"), |()| "ok".into())
}

#[tokio::test(flavor = "multi_thread")]
async fn replicas_that_start_at_once_migrate_once_and_a_newer_schema_is_refused() {
    let url = new_database().await;
    assert_eq!(join_all([(); 8].map(|()| check(&url))).await, ["ok"; 8]);
    let database = connect(&url).await;
    database.batch_execute("INSERT INTO toolcrib.migrations VALUES (99)").await.unwrap();
    assert_has(&check(&url).await, &["format 99, from a newer release", "upgrade toolcrib"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_cannot_serve_is_refused_with_advice_and_a_schemas_owner_needs_no_other_right() {
    let (url, role) = (new_database().await, format!("role_{}", rand::random::<u32>()));
    let database = connect(&url).await;
    assert_has(&check(&format!("{url}_absent")).await, &["does not exist", "createdb"]);
    database.batch_execute(&format!("CREATE ROLE {role} LOGIN PASSWORD 'sesame'")).await.unwrap();
    let url = url.replace("//toolcrib:", &format!("//{role}:"));
    assert_has(&check(&url).await, &["permission denied", "schema's owner"]);
    database.batch_execute(&format!("CREATE SCHEMA toolcrib AUTHORIZATION {role}")).await.unwrap();
    assert_eq!(check(&url).await, "ok");
    database
        .batch_execute(&format!("ALTER ROLE {role} SET default_transaction_isolation = serializable"))
        .await
        .unwrap();
    assert_has(&check(&url).await, &["READ COMMITTED"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_password_comes_from_a_variable_or_a_file_that_may_change_but_the_kind_of_database_stays() {
    let (url, scratch) = (new_database().await.replace(":sesame", ""), Scratch::with(&["misbehaving"]));
    scratch.write("c.toml", "");
    assert_has(
        &toolcrib(&scratch, &format!("check --database {url}")).exits(1).stderr,
        &["password", "PGPASSWORD"],
    );
    let mut with_variables = scratch.command(&["check"]);
    let checked =
        run(with_variables.env("PGPASSWORD", "sesame").env("TOOLCRIB_DATABASE", &url), b"").exits(0);
    assert_has(&checked.stdout, &["ok postgres://127.0.0.1:"]);

    scratch.write("c.toml", format!("database = '{url}'\ndatabase_password = {{ from_file = 'password' }}"));
    assert_has(&toolcrib(&scratch, "check").exits(2).stderr, &["`database_password`", "cannot be read"]);
    scratch.write("password", "wrong\n");
    let server = Replica::start(&scratch).await;
    assert_eq!(kind_of(&increment(&server.client, "plugin").await), "unavailable");
    scratch.replace("password", "\u{feff}sesame\r\n");
    until(async || kind_of(&increment(&server.client, "plugin").await) == "ok").await;

    std::fs::remove_file(scratch.path("password")).unwrap();
    assert_has(&server.logged("`database_password`:").await, &["earlier database stays in use"]);
    assert_eq!(count_in(&increment(&server.client, "plugin").await), 2);
    scratch.replace("c.toml", "journal = true");
    server.logged("`database` was added or removed").await;
    assert_eq!(count_in(&increment(&server.client, "plugin").await), 3);
    assert!(!scratch.path("data").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_sslmode_checks_as_much_as_it_does_in_libpq() {
    let scratch = Scratch::new();
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["db.example".to_owned()]).unwrap());
    let (trusted, untrusted) =
        (scratch.write("server.crt", own.cert.pem()), scratch.write("other.crt", other.cert.pem()));
    scratch.write("server.key", own.signing_key.serialize_pem());
    let server = Postgres::start(&["fsync=off"], Some(&scratch.path("")));
    let (trusted, untrusted) = (trusted.display(), untrusted.display());
    let by_name = server.url.replace("127.0.0.1", "db.example") + "?hostaddr=127.0.0.1&";
    let by_address = format!("{}?", server.url);
    for (url, expected) in [
        (format!("{by_name}sslmode=verify-full&sslrootcert={trusted}&channel_binding=require"), "ok"),
        (format!("{by_address}sslmode=verify-ca&sslrootcert={trusted}"), "ok"),
        (format!("{by_address}sslmode=require&channel_binding=require"), "ok"),
        (format!("{by_address}sslmode=verify-full&sslrootcert={trusted}"), "not valid for name"),
        (format!("{by_name}sslmode=verify-full"), "invalid peer certificate"),
        (format!("{by_name}sslmode=require&sslrootcert={untrusted}"), "invalid peer certificate"),
        (format!("{by_name}sslmode=verify-ca&sslrootcert={untrusted}.absent"), "cannot trust"),
        (format!("{}?sslmode=require", new_database().await), "does not support TLS"),
    ] {
        let verdict = check(&url).await;
        assert!(
            if expected == "ok" { verdict == "ok" } else { verdict.contains(expected) },
            "{url}: {verdict}"
        );
    }
}
