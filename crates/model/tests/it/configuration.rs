//! What `models:` accepts, where keys go, and what tokens cost.

use std::path::Path;

use tackroom_core::{Cost, Usage};
use tackroom_model::{Failure, list_price};
use tackroom_testkit::{Provider, Reply};

use crate::{greet, load, named};

const KEYS: [(&str, &str); 3] =
    [("ANTHROPIC_API_KEY", "key-a"), ("OPENAI_API_KEY", "key-o"), ("OWN_KEY", "key-own\n")];

#[test]
fn mistakes_are_reported_at_their_place() {
    for (spec, expected) in [
        ("{api: openai, name: n}", "1:10: unknown value `openai`"),
        ("{api: anthropic}", "1:4: a model needs `api` and `name`"),
        ("{agent: claude, name: n}", "1:26: `name` has no effect beside `agent`"),
        ("{api: anthropic, name: n, base_url: 'localhost:80'}", "1:40: `base_url` is not an http"),
        ("{api: anthropic, name: n, base_url: 'http://a:b@h.test'}", "holds a user name"),
        ("{api: anthropic, name: n, key_env: sk-123}", "1:39: this is not the name of"),
        ("{api: anthropic, name: n, price: {input: -1, output: 1}}", "0 or more"),
        ("{api: anthropic, name: n, context_window: 9, max_tokens: 9}", "must be less than"),
    ] {
        let found = load(Path::new("."), &format!("m: {spec}"), &[]).unwrap_err().to_string();
        assert!(found.contains(expected), "{spec}: {found}");
    }
    let models = load(Path::new("."), "local: {agent: claude}", &[]).unwrap();
    assert!(models.get(&named("locl")).unwrap_err().to_string().contains("did you mean `local`"));
}

#[tokio::test]
async fn a_custom_base_url_gets_only_the_key_that_key_env_names() {
    for api in ["anthropic", "openai-responses", "openai-chat"] {
        let provider = Provider::answering(|_| Reply::text("Hi"));
        let common = format!("api: {api}, name: n, base_url: '{}'", provider.url());
        let specs = format!("bare: {{{common}}}\nkeyed: {{{common}, key_env: OWN_KEY}}");
        let models = load(Path::new("."), &specs, &KEYS).unwrap();
        assert_eq!(models.key_variables(), ["OWN_KEY"]);
        assert!(!format!("{models:?}").contains("key-"));
        for name in ["bare", "keyed"] {
            greet(&models.get(&named(name)).unwrap()).await.unwrap();
        }
        let sent = provider.requests().into_iter().map(|mut request| {
            (request.headers.remove("x-api-key"), request.headers.remove("authorization"))
        });
        let keyed = match api {
            "anthropic" => (Some("key-own".to_owned()), None),
            _ => (None, Some("Bearer key-own".to_owned())),
        };
        assert_eq!(sent.collect::<Vec<_>>(), [(None, None), keyed]);
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Provider::answering(|_| Reply::text("Hi"));
    let location = format!("{}/v1/messages", elsewhere.url());
    let provider = Provider::scripted([Reply::error(307).header("location", location)]);
    let variables = [KEYS[0], ("ANTHROPIC_BASE_URL", &provider.url())];
    let models = load(Path::new("."), "{}", &variables).unwrap();
    let failure = greet(&models.get(&named("anthropic/n")).unwrap()).await.unwrap_err();
    assert!(matches!(failure, Failure::Broken { .. }), "{failure}");
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn predefined_models_follow_the_providers_variables() {
    let provider = Provider::answering(|_| Reply::text("Hi"));
    let (plain, versioned) = (provider.url(), format!("{}/v1/", provider.url()));
    let variables =
        [KEYS[0], KEYS[1], ("ANTHROPIC_BASE_URL", &versioned), ("OPENAI_BASE_URL", &plain)];
    let models = load(Path::new("."), "{}", &variables).unwrap();
    for name in ["anthropic/one", "openai/two"] {
        greet(&models.get(&named(name)).unwrap()).await.unwrap();
    }
    let [first, second] = &provider.requests()[..] else { panic!("two requests") };
    assert_eq!((&*first.path, &*first.headers["x-api-key"]), ("/v1/messages", "key-a"));
    assert_eq!(
        (&*second.path, &*second.headers["authorization"]),
        ("/v1/responses", "Bearer key-o")
    );
    assert_eq!(
        (first.body["model"].as_str(), second.body["model"].as_str()),
        (Some("one"), Some("two"))
    );
}

#[test]
fn a_missing_key_is_named_when_the_model_is_needed() {
    let model = load(Path::new("."), "{}", &[]).unwrap().get(&named("openai/gpt-4o")).unwrap();
    assert!(model.ready().unwrap_err().starts_with("OPENAI_API_KEY is not set"));
}

#[test]
fn a_listed_model_has_a_price_and_a_window_and_an_unlisted_one_says_how_to_give_them() {
    let usage = Usage { input: 1000, output: 1000, cache_read: 1000, cache_write: 1000 };
    let Cost::Estimate(usd) = list_price("claude-sonnet-4-5", usage) else { panic!("not listed") };
    assert!((usd - (3.0 + 15.0 + 0.3 + 3.75) / 1000.0).abs() < 1e-9, "{usd}");
    assert_eq!(list_price("smollm2", usage), Cost::Unknown);

    let models = load(Path::new("."), "{}", &[]).unwrap();
    let listed = models.get(&named("anthropic/claude-haiku-4-5")).unwrap();
    assert_eq!((listed.priced(), listed.context_window()), (Ok(()), 200_000));
    assert!(models.get(&named("openai/smollm2")).unwrap().priced().unwrap_err().contains("price:"));
}

#[test]
fn models_that_are_newer_than_the_table_have_their_published_prices() {
    let usage = Usage { input: 1_000_000, output: 1_000_000, ..Usage::default() };
    for (model, usd) in [("claude-opus-5-6", 4.0 + 20.0), ("claude-sonnet-5-6", 2.0 + 10.0)] {
        assert_eq!(list_price(model, usage), Cost::Estimate(usd), "{model}");
    }
    assert_eq!(list_price("claude-opus-5-60", usage), Cost::Unknown);
}
