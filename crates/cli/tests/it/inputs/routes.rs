//! Seeded random flows, beside a plain model of what routes mean.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::world::{World, assert_has};

const MAX_VISITS: usize = 2;
const STEPS: usize = 3;
/// Targets, after the numbers of the steps.
const DONE: usize = STEPS;
const BLOCKED: usize = STEPS + 1;

#[derive(Clone, Copy)]
enum When {
    Ok(bool),
    Visited { step: usize, times: usize },
    Else,
}

struct Step {
    ok: bool,
    routes: Vec<(When, usize)>,
}

fn name(target: usize) -> &'static str {
    ["a", "b", "c", "done", "blocked"][target]
}

fn any_step(random: &mut Rng) -> Step {
    let route = |random: &mut Rng| {
        let visited = When::Visited { step: random.usize(..STEPS), times: random.usize(1..3) };
        (if random.bool() { When::Ok(random.bool()) } else { visited }, random.usize(..=BLOCKED))
    };
    let mut routes: Vec<_> = (0..random.u8(..3)).map(|_| route(random)).collect();
    if !routes.is_empty() || random.bool() {
        routes.push((When::Else, random.usize(..=DONE)));
    }
    Step { ok: random.u8(..4) > 0, routes }
}

fn written(number: usize, step: &Step) -> Value {
    let route = |&(when, to): &(When, usize)| match when {
        When::Ok(ok) => json!({ "to": name(to), "when": format!("res.ok == {ok}") }),
        When::Visited { step, times } => {
            json!({ "to": name(to), "when": format!("steps.{}.visits >= {times}", name(step)) })
        }
        When::Else => json!({ "to": name(to), "else": true }),
    };
    let mut keys =
        json!({ "id": name(number), "run": step.ok.to_string(), "max_visits": MAX_VISITS });
    if !step.routes.is_empty() {
        keys["routes"] = step.routes.iter().map(route).collect();
    }
    keys
}

/// What `validate` must say, if anything.
fn flaw(flow: &[Step]) -> Option<&'static str> {
    let mut reached = vec![0];
    for turn in 0.. {
        let Some(&at) = reached.get(turn) else { break };
        let targets = match flow.get(at).map(|step| step.routes.as_slice()) {
            None => Vec::new(),
            Some([]) => vec![at + 1, BLOCKED],
            Some(routes) => routes.iter().map(|(_, to)| *to).collect(),
        };
        for target in targets {
            reached.extend((!reached.contains(&target)).then_some(target));
        }
    }
    if (0..STEPS).any(|step| !reached.contains(&step)) {
        return Some("no route leads to step");
    }
    (reached.len() == STEPS).then_some("this flow never ends")
}

/// The steps that a run visits, and how it ends.
fn walk(flow: &[Step]) -> (Vec<usize>, &'static str) {
    let (mut visited, mut at) = (Vec::new(), 0);
    let visits = |visited: &[usize], step| visited.iter().filter(|it| **it == step).count();
    while at < STEPS && visits(&visited, at) < MAX_VISITS {
        visited.push(at);
        let Step { ok, routes } = &flow[at];
        let taken = routes.iter().find(|(when, _)| match *when {
            When::Ok(wanted) => *ok == wanted,
            When::Visited { step, times } => visits(&visited, step) >= times,
            When::Else => true,
        });
        at = taken.map_or(if *ok { at + 1 } else { BLOCKED }, |(_, to)| *to);
    }
    (visited, name(if at == DONE { DONE } else { BLOCKED }))
}

#[test]
fn any_flow_is_refused_or_goes_where_its_routes_say() {
    let (world, mut random, mut ends) = (World::with_flow("", ""), Rng::with_seed(1), Vec::new());
    for _ in 0..40 {
        let flow = [(); STEPS].map(|()| any_step(&mut random));
        let steps: Value = flow.iter().enumerate().map(|(at, step)| written(at, step)).collect();
        world.repo.write(".tackroom/flows/f.yaml", &json!({ "steps": steps }).to_string());
        let ran = world.ask(&["run", "f", "--fresh"]);
        if let Some(flaw) = flaw(&flow) {
            assert_has(ran.exits(2).text("reason"), flaw);
            ends.push("refused");
            continue;
        }
        let (visited, end) = walk(&flow);
        let visited: Value = visited.into_iter().map(name).collect();
        assert_eq!((ran.steps("id"), ran.text("status")), (visited, end), "{steps}");
        ends.push(end);
    }
    for end in ["refused", "done", "blocked"] {
        assert!(ends.iter().filter(|it| **it == end).count() >= 4, "{ends:?}");
    }
}
