//! Runs one test against both stores.

use std::sync::LazyLock;

use super::postgres::{Postgres, connect};

/// The URL of an empty database on the server that the tests share. `scripts/check-pgbouncer` names another server.
pub async fn new_database() -> String {
    static OWN: LazyLock<Postgres> = LazyLock::new(|| Postgres::start(&["fsync=off"], None));
    let server = std::env::var("TEST_POSTGRES").unwrap_or_else(|_| OWN.url.clone());
    let name = format!("test_{}", rand::random::<u64>());
    connect(&server).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}

/// Makes the tests `NAME::sqlite` and `NAME::postgres` of each `async fn NAME(Scratch)`.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::support::scratch::Scratch;

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$test(Scratch::new()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn postgres() {
                super::$test(Scratch::on_postgres().await).await;
            }
        }
    )*};
}

pub(crate) use on_both_stores;
