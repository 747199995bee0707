//! Steps that are made of others: `parallel`, `flow` and `for_each`.

mod cases;
mod parallel;
mod reading;
mod sub_flows;

use crate::world::World;

/// A project with these flows, of which the one to run is `f`.
fn project(flows: &[(&str, &str)], agent: &str) -> World {
    let world = World::with_flow("", agent);
    for (name, flow) in flows {
        world.repo.write(&format!(".tackroom/flows/{name}.yaml"), flow);
    }
    world
}

/// Shell that goes on only once all of `names` have come this far, and gives up after a minute.
fn meet(me: &str, names: &[&str]) -> String {
    let all =
        Vec::from_iter(names.iter().map(|name| format!("test -e $NOTES/{name}"))).join(" && ");
    format!(
        "touch $NOTES/{me}; n=0; until {all}; do n=$((n + 1)); test $n -lt 6000 || exit 9; sleep 0.01; done"
    )
}
