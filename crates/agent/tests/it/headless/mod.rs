//! What holds for both `claude` and `codex`.

pub(crate) mod rig;

/// Runs each test, an `async fn(kind: &str)`, with the real binary of each kind.
macro_rules! with_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            #[ignore = "needs claude"]
            async fn claude() {
                super::$test("kind: claude").await;
            }

            #[tokio::test]
            #[ignore = "needs codex"]
            async fn codex() {
                super::$test("kind: codex").await;
            }
        }
    )*};
}

mod conversation;
mod failures;
mod isolation;
mod login;
mod output;
mod safety;
