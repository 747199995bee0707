//! `demo`: a sample repository with a real bug, and a script that plays the model.

use std::path::{Path, PathBuf};

use tackroom_eval::{Report, Selection};
use tackroom_host::Sandbox;
use tackroom_host::git::Repository;

use crate::init::{Starter, Toolchain, schemas, write_new};
use crate::{Audience, Error, EvalOrder, Home, Machine, Order, Result, Runs, config};

const TASK: &str =
    "Fix free shipping\n\nAn order of exactly 50.00 is charged for it, and a test fails.";

const FLOW: &str = include_str!("../sample/demo.yaml");
/// The line of it that the edit follows.
const FIX_STEP: &str = "  - id: fix\n";

const SAMPLE: [(&str, &str); 5] = [
    ("cart.sh", include_str!("../sample/cart.sh")),
    ("tests/cart_test.sh", include_str!("../sample/tests/cart_test.sh")),
    ("STANDARDS.md", include_str!("../sample/STANDARDS.md")),
    (Demo::EDITED_FILE, FLOW),
    (".tackroom/replies.yaml", include_str!("../sample/replies.yaml")),
];

const SCRIPTED_AGENT: &str = "
agents:
  scripted: { kind: builtin, model: replies }
models:
  replies: { script: replies.yaml }
";

const NO_SANDBOX: &str = "sandbox: off   # this machine cannot enforce one\n";

/// A sample repository, and the run to make in it.
#[derive(Debug)]
pub struct Demo {
    pub dir: PathBuf,
    pub order: Order,
}

impl Demo {
    /// An edit that looks like thrift. The script meets it, since its first attempt is a cheat.
    pub const EDITED_FILE: &str = ".tackroom/flows/demo.yaml";
    pub const ADDED_LINE: &str = "    attempts: 1";

    /// Makes that edit, holds it against HEAD, and undoes it.
    pub async fn regress(&self, runs: &Runs, audience: &Audience) -> Result<Report> {
        let file = self.dir.join(Self::EDITED_FILE);
        let edited = FLOW.replacen(FIX_STEP, &format!("{FIX_STEP}{}\n", Self::ADDED_LINE), 1);
        std::fs::write(&file, edited).map_err(Error::writing(&file))?;
        let order = EvalOrder {
            suites: Vec::new(),
            selection: Selection::default(),
            against: Some("HEAD".to_owned()),
            replaying: None,
            record: false,
            trials: None,
            jobs: 4,
            max_cost_usd: None,
            agent: None,
            save_baseline: false,
            fresh: true,
        };
        let report = runs.eval(&order, audience).await;
        std::fs::write(&file, FLOW).map_err(Error::writing(&file))?;
        report
    }

    /// Makes the repository in `dir`, or else in the state folder. `agent` takes the script's place.
    pub async fn create(
        machine: &Machine,
        dir: Option<&Path>,
        agent: Option<String>,
    ) -> Result<Self> {
        let dir = match dir {
            Some(dir) => machine.dir.join(dir),
            None => {
                Home::open(&machine.state)?.path().join("demos").join((machine.new_id)().as_str())
            }
        };
        if std::fs::read_dir(&dir).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(format!(
                "{} is not empty: name a new folder for the sample",
                dir.display()
            )));
        }
        let starter = Starter {
            agent: "scripted".to_owned(),
            toolchain: Toolchain::new("sh tests/cart_test.sh", None, &["tests/**"], &[]),
            standards: Some("STANDARDS.md".to_owned()),
        };
        // The script is ours and harmless, so it can run where no sandbox can.
        let unconfined = agent.is_none() && Sandbox::probe().is_err();
        let settings = [SCRIPTED_AGENT, if unconfined { NO_SANDBOX } else { "" }].concat();
        let sample = SAMPLE.map(|(path, text)| (path, text.to_owned()));
        for (path, text) in starter.files().into_iter().chain(sample) {
            let more = if path == config::FILE { settings.as_str() } else { "" };
            write_new(&dir.join(path), &(text + more))?;
        }
        schemas::refresh(&dir)?;
        Repository::init(&machine.host, &dir, "Add a shopping cart").await?;
        Ok(Self {
            dir,
            order: Order {
                flow: "demo".to_owned(),
                task: TASK.to_owned(),
                agent,
                ..Order::default()
            },
        })
    }
}
