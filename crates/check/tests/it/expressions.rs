use serde_json::json;

use crate::bench::{Bench, Expect};

#[tokio::test]
async fn an_expression_that_cannot_be_evaluated_is_blamed_on_whoever_can_mend_it() {
    let mut bench = Bench::new(&[]).await;
    bench.scope = json!({"output": {"n": 2, "list": [{}]}, "prepared": {}});
    bench.judge("expr: output.n == 2").await.passes();
    bench.judge("expr: output.n == 3").await.fails("is false");
    bench.judge("expr: output.note != ''").await.fails("`output.note` must have a value");
    bench.judge("expr: output.list.all(i, i.ok)").await.fails("`output.list[].ok`");
    bench.judge("expr: prepared.note != ''").await.errs("cannot evaluate");
    bench.judge("expr: output.n").await.errs("must be true or false");
}

#[tokio::test]
async fn a_list_covers_items_when_it_names_each_once() {
    let mut bench = Bench::new(&[]).await;
    let rules: Vec<_> = (1..=21).map(|n| format!("rule-{n}")).collect();
    let mut judge = async |listed: Vec<String>| {
        bench.scope = json!({"output": {"rules": listed}, "prepared": {"rules": rules}});
        let finding = bench.judge("covers: { list: output.rules, items: prepared.rules }").await;
        assert!(!finding.log.contains("rule-"), "{}", finding.log);
        finding
    };
    judge(rules.iter().rev().cloned().collect()).await.passes();
    judge([&rules[..], &["another".into()]].concat()).await.passes();
    judge(rules[..20].to_vec()).await.fails("21 items exactly once:\n- missing: 1");
    judge([&rules[..20], &rules[..1]].concat())
        .await
        .fails("missing: 1\n- named more than once: 1");
    judge([&rules[..], &rules[..1]].concat()).await.fails("more than once: 1");
    judge([&rules[1..], &["Rule 1".into()]].concat()).await.fails("misspelt: 1");
}

#[tokio::test]
async fn covering_nothing_passes_only_where_that_was_allowed() {
    let bench = Bench::new(&[]).await;
    bench.judge("covers: { list: '[]', items: '[]' }").await.errs("nothing to cover");
    bench.judge("covers: { list: '[]', items: '[]', allow_empty: true }").await.passes();
    bench.judge("covers: { list: '[]', items: '1' }").await.errs("is not a list");
}
